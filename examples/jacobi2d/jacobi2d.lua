-- A wavefront of 32 sweeps runs down each strip of 1024 columns, four rows at a time.
time_tile("t", {param("steps", {16, 8}), 4, param("columns", {1024, 512})})
for sweep, target in pairs{S0 = "b", S1 = "a"} do
  register_tile({sweep .. ".i", sweep .. ".j"}, {4, 1})
  align(target, sweep .. ".j")
end
