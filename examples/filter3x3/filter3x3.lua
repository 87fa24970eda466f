-- Only the clamps along a row get in the way of vectors; those on y are computed once for each row.
local x = split_boundary("x")
unroll("dx", 3)
unroll("dy", 3, { jam = false })
vectorize(x)
stream("out", x)
prefetch("in", x, 1024)
parallel("y")
