-- Blocked LU, found by splitting: a panel, the rows to its right, then a matrix product on the rest.
local cpu = machine()
local rows = cpu.vector_registers >= 32 and 8 or 6
local vectors = cpu.vector_registers >= 32 and 3 or 2
local columns = vectors * cpu.vector_bytes // 8
local block = 48

tile("k", block)
