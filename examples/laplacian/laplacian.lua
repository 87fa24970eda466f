-- The planes of a strip of rows stay in the second-level cache, if that has 1 MB.
local rows = param("rows", {64, 128})
if machine().l2_bytes >= 1 << 20 then permute{tile("y", rows), "z"} end
parallel("z")
vectorize("x")
stream("out")
prefetch("u", "x", 512)
