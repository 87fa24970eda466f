-- A tile and its halo lie in shared memory. Each thread computes a short column, whose windows overlap.
local rows = param("rows", {8, 4})
tile({"y", "x"}, {8 * rows, 32})
tile("y", rows, {"column"})
permute{"x", "y"}
cudaize{block = {"xx", "yy"}, thread = {"x", "column"}}
copy_to_shared("in", "xx")
copy_to_constant("weights")
for _, loop in ipairs{"dx", "dy"} do unroll(loop, 7, {jam = false}) end
unroll("y", rows, {jam = false})
