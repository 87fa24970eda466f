-- Two vectors of a row's sums stay in registers while its entries pass.
permute{"v", "k"}
accumulate("k")
register_tile({"v"}, {2})
parallel("i", {schedule = "balanced"})
