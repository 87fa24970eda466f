-- A wavefront of 8 sweeps runs through each strip of whole rows, two planes at a time.
time_tile("t", {param("steps", {4, 6}), 2, param("rows", {32, 16})})
for sweep, target in pairs{S0 = "b", S1 = "a"} do
  register_tile({sweep .. ".z", sweep .. ".x"}, {2, 1})
  align(target, sweep .. ".x")
end
