-- A wavefront of 12 sweeps runs through each strip of whole rows, two planes at a time.
time_tile("t", {param("steps", {6, 12}), 2, param("rows", {16, 32})})
for sweep, target in pairs{S0 = "b", S1 = "a"} do
  register_tile({sweep .. ".z", sweep .. ".x"}, {2, 1})
  align(target, sweep .. ".x")
end
