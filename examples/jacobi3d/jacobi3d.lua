-- A wavefront of 12 sweeps runs through each strip of whole rows, two planes at a time.
local rows = machine().l2_bytes >= 1 << 20 and 16 or 32
time_tile("t", {param("steps", {6, 4}), 2, param("rows", {rows})})
for sweep, target in pairs{S0 = "b", S1 = "a"} do
  register_tile({sweep .. ".z", sweep .. ".x"}, {2, 1})
  align(target, sweep .. ".x")
end
