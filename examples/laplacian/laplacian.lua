-- The planes of a strip of rows stay in the second-level cache.
permute{tile("y", param("rows", {64, 128})), "z"}
parallel("z")
vectorize("x")
stream("out")
prefetch("u", "x", 512)
