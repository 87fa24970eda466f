-- Both products in one pass over A. The threads share the rows, so each needs its own partial v.
reassociate()
permute{"S1.i", "S1.j"}
local i = fuse("S0.i", "S1.i")
local j = fuse("S0.j", "S1.j")
parallel(i)
unroll(i, 4)
vectorize(j)
