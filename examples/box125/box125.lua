partial_sums("S1")
vectorize("x")
parallel("z")
