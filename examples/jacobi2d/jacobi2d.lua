-- A wavefront of 16 sweeps runs down each strip of 4096 columns, four rows at a time.
time_tile("t", {param("steps", {8, 16}), 4, param("columns", {4096, 1024})})
for sweep, target in pairs{S0 = "b", S1 = "a"} do
  register_tile({sweep .. ".i", sweep .. ".j"}, {4, 1})
  align(target, sweep .. ".j")
end
