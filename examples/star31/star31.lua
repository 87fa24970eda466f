-- The planes of a strip of rows stay in the second-level cache.
permute{tile("y", param("rows", {24, 16})), "z"}
parallel("z")
partial_sums("S1")
register_tile({"z", "x"}, {2, 1})
prefetch("in", "x", 192)
prefetch("out", "x", 192)
