-- A wavefront of 12 sweeps runs through the planes of each strip of whole rows.
time_tile("t", {param("steps", {6, 4}), 1, param("rows", {16, 32})})
register_tile({"S0.y", "S0.x"}, {2, 1})
register_tile({"S1.y", "S1.x"}, {2, 1})
