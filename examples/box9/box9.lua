vectorize("x")
stream("out")
prefetch("in", "x", 512)
parallel("y")
