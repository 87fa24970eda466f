-- The planes of a strip of rows stay in the second-level cache.
permute{tile("y", param("rows", {64, 128})), "z"}
parallel("z")
register_tile({"z", "x"}, {2, 1})
stream("out")
prefetch("u", "x", 512)
