-- A wavefront of 16 sweeps runs down each strip of 1024 columns, four rows at a time.
time_tile("t", {param("steps", {8, 12}), 4, param("columns", {1024, 512})})
register_tile({"S0.i", "S0.j"}, {4, 1})
register_tile({"S1.i", "S1.j"}, {4, 1})
