-- Each thread slides down its bands of rows. `across` shrinks to three rows, and one loop reads the image and
-- writes the result, so that loads and stores overlap.
local band = tile("S1.y", param("rows", {64, 128}))
local rows, columns = compute_at("across", band)
slide(rows, "S1.y")
local x = fuse(columns, "S1.x")
vectorize(x)
prefetch("in", x, 512)
stream("out", x)
parallel(band)
