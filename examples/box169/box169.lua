partial_sums("S1")
vectorize("x")
unroll("x", param("vectors", {2, 1}))
parallel("y")
