-- A block has 128 x 128 elements of C, and its 16 x 16 threads take groups of 4 x 4 in turn. Each holds its
-- 64 in registers, and neighbouring threads read neighbouring 16 bytes of shared memory.
local depth = param("depth", {16, 8})
tile({"i", "j", "k"}, {128, 128, depth})
permute{"k", "i", "j"}
tile({"i", "j"}, {4, 4}, {"y", "x"})
cudaize{block = {"jj", "ii"}, thread = {"x", "y"}, threads = {16, 16}, resident = 2}
copy_to_registers("C", "kk")
copy_to_shared("A", "kk", {transpose = true, double_buffer = param("ahead", {true, false})})
copy_to_shared("B", "kk", {double_buffer = param("ahead", {true, false})})
copy_to_registers("A_shared", "y")
copy_to_registers("B_shared", "y")
unroll("k", depth, {jam = false})
