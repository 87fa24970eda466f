-- All threads read the same closeness at a time, which constant memory serves best.
tile({"z", "y", "x"}, {4, 8, 32})
permute{"y", "x", "z"}
cudaize{block = {"xx", "yy", "zz"}, thread = {"x", "y"}}
copy_to_shared("in", "xx")
copy_to_constant("closeness")
unroll("dx", 5)
unroll("dy", 5, {jam = false})
