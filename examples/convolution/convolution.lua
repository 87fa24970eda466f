-- A block of the output stays in vector registers while the whole filter passes over it.
scalar_replace("out", "x")
unroll("y", 2)
vectorize("x")
unroll("x", 4)
parallel("y")
