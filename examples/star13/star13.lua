-- Two planes at a time share most of their loads along z.
parallel("z")
register_tile({"z", "x"}, {2, 1})
stream("out")
prefetch("in", "x", 256)
