-- A thread for each body. The block passes the others through shared memory, a tile at a time.
local size = param("size", {256, 128})
tile("i", size)
tile("j", size)
cudaize{block = {"ii"}, thread = {"i"}}
for _, field in ipairs{"x", "y", "z", "mass"} do copy_to_shared("bodies[j]." .. field, "jj") end
unroll("j", 8)
