-- C += A * B. Each element still sums in the order of k, so the result is the source's, bit for bit.
local cpu = machine()
local lanes = cpu.vector_bytes // 8

-- A block of C stays in vector registers, with a few left over for a row of B and an element of A.
local rows = cpu.vector_registers >= 32 and 8 or 6
local vectors = cpu.vector_registers >= 32 and 3 or 2
local columns = vectors * lanes

-- A panel of B stays in the L1 cache, a block of A in L2, and a block of B in L3.
local depth = param("depth", {384, 256, 192, 512})
local height = param("height", {12, 8, 16, 24}) * rows
local width = param("width", {256, 64, 128}) * columns

local _, kk, ii = tile({"j", "k", "i"}, {width, depth, height})
tile({"j", "i"}, {columns, rows}, {"jp", "ip"})

local b_panels, _, b_columns = datacopy("B", kk, {panel = {2, columns}})
vectorize(b_columns)
parallel(b_panels)
local _, _, a_rows = datacopy("A", ii, {panel = {1, rows}})
unroll(a_rows, rows)

scalar_replace("C", "j")
unroll("i", rows)
vectorize("j")
unroll("j", vectors)
prefetch("C", "i", rows)
parallel(ii, {schedule = "dynamic"})
