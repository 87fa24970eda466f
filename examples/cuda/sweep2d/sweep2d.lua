-- Each thread streams down a short column, so the rows above and below stay in its registers.
local rows = param("rows", {8, 4, 16})
tile({"i", "j"}, {rows, param("columns", {256, 128})})
permute{"j", "i"}
cudaize{block = {"jj", "ii"}, thread = {"j"}}
unroll("i", rows)
