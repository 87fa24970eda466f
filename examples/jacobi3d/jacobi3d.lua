parallel("S0.z")
parallel("S1.z")
