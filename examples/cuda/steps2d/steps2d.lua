-- A block runs several steps on a tile and its halo in shared memory. Each column of those has a thread.
local steps, width = param("steps", {4, 3, 5}), param("width", {64, 128})
local height, halo = width == 64 and 88 or 46, 4 * steps
local _, rows, columns = time_tile("t", {steps, height - halo, width - halo}, {shape = "overlapped"})
cudaize{block = {columns, rows}, threads = {width, param("threads", {256, 512}) // width}}
