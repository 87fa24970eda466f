-- A second-level cache of 1 MB holds a deep, narrow wavefront. With less, long rows matter more.
local steps, rows, columns = 16, 4, 2048
if machine().l2_bytes >= 1 << 20 then steps, rows, columns = 32, 2, 512 end
time_tile("t", {param("steps", {steps}), rows, param("columns", {columns})})
for _, sweep in ipairs{"S0", "S1", "S2"} do register_tile({sweep .. ".i", sweep .. ".j"}, {rows, 1}) end
