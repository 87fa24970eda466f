-- Two planes at a time share most of their loads along z.
unroll("r", 8)
parallel("z")
register_tile({"z", "x"}, {param("planes", {2, 3}), 2})
align("in", "x")
prefetch("in", "x", 256)
prefetch("out", "x", 256)
