-- Four rows at once need more than 16 vector registers.
local rows = machine().vector_registers > 16 and 4 or 3
time_tile("t", {param("steps", {16, 32}), rows, param("columns", {2048, 1024})})
local y, x = split_boundary()
register_tile({y, x}, {rows, 1})
