-- Each lane is one voxel, so every sum keeps its order.
parallel("z")
vectorize("x")
