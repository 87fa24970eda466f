-- After the skew no dependence points backwards in j, so the nest can be tiled.
skew("j", {i = 1})
local ii, jj = tile({"i", "j"}, {128, 128})

-- The tiles on one diagonal do not depend on each other.
local diagonal = skew(jj, {[ii] = 1}, "diagonal")
permute{diagonal, ii}
parallel(ii)
