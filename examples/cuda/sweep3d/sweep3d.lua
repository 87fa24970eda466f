-- Each thread streams along z, with the planes before and after in its registers.
local planes = param("planes", {8, 4, 16})
tile({"z", "y", "x"}, {planes, param("rows", {4, 8}), param("columns", {64, 128})})
permute{"y", "x", "z"}
cudaize{block = {"xx", "yy", "zz"}, thread = {"x", "y"}}
unroll("z", planes)
