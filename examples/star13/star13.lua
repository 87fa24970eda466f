-- The planes of a strip of rows stay in the second-level cache, if that has 1 MB.
local rows = param("rows", {32, 64})
if machine().l2_bytes >= 1 << 20 then permute{tile("y", rows), "z"} end
parallel("z")
register_tile({"z", "x"}, {2, 1})
stream("out")
prefetch("in", "x", 256)
