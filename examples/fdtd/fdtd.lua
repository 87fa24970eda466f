parallel("S0.i")
parallel("S1.i")
parallel("S2.i")
