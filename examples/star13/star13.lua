-- The planes of a strip of rows stay in the second-level cache.
permute{tile("y", param("rows", {64, 32})), "z"}
parallel("z")
vectorize("x")
stream("out")
prefetch("in", "x", 512)
