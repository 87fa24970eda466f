time_tile("t", {param("steps", {32, 16}), 2, param("columns", {512, 1024})})
for _, sweep in ipairs{"S0", "S1", "S2"} do register_tile({sweep .. ".i", sweep .. ".j"}, {2, 1}) end
