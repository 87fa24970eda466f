time_tile("t", {param("steps", {32, 16}), 4, param("columns", {2048, 1024})})
local y, x = split_boundary()
register_tile({y, x}, {4, 1})
