-- A wavefront would hardly get going on a small grid, where each thread keeps its own planes instead.
local small, large = split("t", "nz + ny + nx <= 192")
for _, loop in ipairs(loops(small)) do
  if loop.name == "z" then parallel(loop) elseif loop.is_innermost then vectorize(loop) end
end

-- A wavefront of 12 sweeps runs through each strip of whole rows, two planes at a time.
local z0, _, x0, z1, _, x1 = table.unpack(loops(large))
local rows = machine().l2_bytes >= 1 << 20 and 16 or 32
time_tile(large, {param("steps", {6, 4}), 2, param("rows", {rows})})
register_tile({z0, x0}, {2, 1})
register_tile({z1, x1}, {2, 1})
