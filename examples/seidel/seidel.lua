skew("j", {i = 1})
local ii, jj = tile({"i", "j"}, {128, 128})
local diagonal = skew(jj, {[ii] = 1}, "diagonal")
permute{diagonal, ii}
parallel(ii)
