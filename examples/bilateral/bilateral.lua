-- Each lane is one voxel, so every sum keeps its order.
parallel("z")
unroll("dx", 11)
vectorize("x")
