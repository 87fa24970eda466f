-- One thread for each element. The block stages tiles of both operands, and c stays in a register.
local size = param("size", {32, 16})
tile({"i", "j"}, {size, size})
tile("k", size)
cudaize{block = {"ii", "jj"}, thread = {"i", "j"}}
copy_to_registers("c", "kk")
copy_to_shared("a", "kk")
copy_to_shared("b", "kk")
unroll("k", size)
