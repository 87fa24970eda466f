parallel("z")
vectorize("x")
for _, field in ipairs{"gx", "gy", "gz"} do stream(field) end
prefetch("u", "x", 256)
