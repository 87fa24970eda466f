-- A thread for each column of a band of rows. The bands add their sums atomically.
reassociate()
tile({"i", "j"}, {param("rows", {128, 64, 256}), 256})
permute{"j", "i"}
cudaize{block = {"jj", "ii"}, thread = {"j"}}
unroll("i", 16)
