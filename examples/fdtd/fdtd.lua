-- A wavefront of 32 steps runs down each strip of 512 columns, two rows at a time.
time_tile("t", {param("steps", {32, 16}), 2, param("columns", {512, 2048})})
for _, sweep in ipairs{"S0", "S1", "S2"} do register_tile({sweep .. ".i", sweep .. ".j"}, {2, 1}) end
