-- Blocked LU, found by splitting: the diagonal block, the rows below it, the columns to its right,
-- and last a matrix product on all the rest. Each element is still updated in the order of k.
local cpu = machine()
local rows = cpu.vector_registers >= 32 and 8 or 6
local vectors = cpu.vector_registers >= 32 and 3 or 2
local columns = vectors * cpu.vector_bytes // 8
local block = 48

tile("k", block)
local _, right_j = split("j", "j < kk + " .. block)
local left_i, right_i = distribute("i", right_j)
local left_k, right_k = distribute("k", right_i)

local _, below_i = split(left_i, "i < kk + " .. block)
local _, below_k = distribute(left_k, below_i)
local beside_i, rest_i = split(right_i, "i < kk + " .. block)
local beside_k, rest_k = distribute(right_k, rest_i)

-- The rows below the block do not depend on each other, nor do the columns beside it.
permute{below_i, below_k}
parallel(below_i)
vectorize(loops(below_k)[1])
local beside_j = loops(beside_i)[1]
permute{beside_j, beside_k, beside_i}
local strip = tile(beside_j, 64)
permute{beside_k, beside_i, beside_j}
parallel(strip)
vectorize(beside_j)

local rest_j = loops(rest_i)[1]
permute{rest_i, rest_j, rest_k}
local ip = tile({rest_i, rest_j}, {rows, columns}, {"ip", "jp"})
scalar_replace("A[i][j]", rest_j)
unroll(rest_i, rows)
vectorize(rest_j)
unroll(rest_j, vectors)
parallel(ip)
