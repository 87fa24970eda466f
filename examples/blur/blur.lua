parallel("S0.y")
parallel("S1.y")
