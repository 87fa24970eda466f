-- Blocked rows from the primitives, in the three steps that CHiLL takes. bcsr(3, 3) is the short way.
reassociate("j")
make_dense("j", "k")      -- for i, k, j: if (k == col[j]) y[i] += a[j] * x[k]
tile({"i", "k"}, {3, 3})  -- for ii, kk, i, k, j
compact_and_pad("kk")     -- for ii, each block of it that has entries, i, k

-- What is left is an ordinary nest.
unroll("k", 3)
unroll("i", 3)
parallel("ii")
