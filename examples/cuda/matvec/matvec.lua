-- A warp for each row. Its lanes take groups of four columns in turn, and add their sums by shuffles.
reassociate()
tile("i", param("rows", {4, 8}))
tile("j", 4, {"group"})
cudaize{block = {"ii"}, thread = {"group", "i"}, threads = {32, param("rows", {4, 8})}}
vectorize("j", 4)
unroll("group", param("unroll", {4, 8}), {jam = false})
