local narrow, wide = split("S1.y", "width <= 64")

-- Short rows are done sooner in two loops, whose last vectors can overlap.
local band = tile(narrow, 64)
local _, columns = compute_at("across", band)
vectorize(columns)
vectorize(loops(narrow)[1])
parallel(band)

-- Each thread slides down its bands of rows. `across` shrinks to three rows, and one loop reads the image and
-- writes the result, so that loads and stores overlap.
local x = loops(wide)[1]
band = tile(wide, param("rows", {64, 128}))
local rows
rows, columns = compute_at("across", band)
slide(rows, wide)
x = fuse(columns, x)
vectorize(x)
prefetch("in", x, 512)
stream("out", x)
parallel(band)
