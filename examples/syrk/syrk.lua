-- The matrix product's recipe on a triangle. The two references to A are packed differently.
local cpu = machine()
local rows = cpu.vector_registers >= 32 and 8 or 6
local vectors = cpu.vector_registers >= 32 and 3 or 2
local columns = vectors * cpu.vector_bytes // 8

local kk, ii = tile({"k", "i"}, {256, 8 * rows})
tile({"j", "i"}, {columns, rows}, {"jp", "ip"})

parallel((datacopy("A[j][k]", kk, {panel = {1, columns}, name = "A_columns"})))
datacopy("A[i][k]", ii, {panel = {1, rows}, name = "A_rows"})

scalar_replace("C", "j")
unroll("i", rows)
vectorize("j")
unroll("j", vectors)
parallel(ii, {schedule = "dynamic"})
