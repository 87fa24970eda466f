parallel("S0.i")
parallel("S1.i")
