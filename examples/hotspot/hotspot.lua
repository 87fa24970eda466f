-- Four rows at once need 32 vector registers. With fewer the core is the limit, so rows are best left long.
local steps, rows, columns = 16, 3, 8192
if machine().vector_registers > 16 then steps, rows, columns = 32, 4, 2048 end
time_tile("t", {param("steps", {steps}), rows, param("columns", {columns})})
local y, x = split_boundary()
register_tile({y, x}, {rows, 1})
