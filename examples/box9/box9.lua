-- Short rows would not repay the priming of partial sums, so there two rows share their loads.
local narrow, wide = split("y", "nx <= 48")
parallel(narrow)
register_tile({narrow, loops(narrow)[1]}, {2, 1})

local x = partial_sums(statements(wide)[1])
vectorize(x)
stream("out", x)
prefetch("in", x, 512)
parallel(wide)
