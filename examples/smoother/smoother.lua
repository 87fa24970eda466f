parallel("S0.k")
parallel("S1.k")
parallel("S2.k")
