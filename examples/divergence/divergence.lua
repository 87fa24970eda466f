parallel("z")
vectorize("x")
stream("out")
for _, field in ipairs{"vx", "vy", "vz"} do prefetch(field, "x", 256) end
