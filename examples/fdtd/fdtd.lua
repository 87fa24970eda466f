time_tile("t", {param("steps", {16, 32}), 4, param("columns", {2048, 512})})
for _, sweep in ipairs{"S0", "S1", "S2"} do register_tile({sweep .. ".i", sweep .. ".j"}, {4, 1}) end
