-- A wavefront of 16 steps runs down each strip of 1024 columns, two rows at a time.
time_tile("t", {param("steps", {16, 32}), 2, param("columns", {1024, 512})})
for _, sweep in ipairs{"S0", "S1", "S2"} do register_tile({sweep .. ".i", sweep .. ".j"}, {2, 1}) end
