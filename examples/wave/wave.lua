-- Grids that fit the last-level cache need no time tiles: each thread keeps its own planes. A point
-- takes 32 bytes, and of all grids with one sum of sides the cube is largest.
local side = math.floor((machine().l3_bytes / 32) ^ (1 / 3))
local cached, large = split("t", "nz + ny + nx <= " .. 3 * side)
local z, _, x = table.unpack(loops(cached))
parallel(z)
vectorize(x)

z, _, x = table.unpack(loops(large))
time_tile(large, {param("steps", {12, 24}), 2, param("rows", {48, 16})})
register_tile({z, x}, {2, 1})
