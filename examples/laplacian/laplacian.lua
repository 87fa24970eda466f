parallel("z")
vectorize("x")
stream("out")
prefetch("u", "x", 256)
