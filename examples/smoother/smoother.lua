-- Once the three sweeps are one, `temp` is a variable. The test of the colour becomes a stride of 2.
for _, loop in ipairs{"k", "j", "i"} do fuse{"S0." .. loop, "S1." .. loop, "S2." .. loop} end
expand("temp", "i")

-- A wavefront would hardly get going on a small grid, where each thread keeps its own planes instead.
local small, large = split("s", "nk + nj + ni <= 192")
local k, _, i = table.unpack(loops(small))
parallel(k)
vectorize(i)

k, _, i = table.unpack(loops(large))
time_tile(large, {param("sweeps", {24, 12}), 2, param("rows", {16, 64})})
register_tile({k, i}, {2, 1})
