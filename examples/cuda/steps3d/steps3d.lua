local _, planes, rows, columns = time_tile("t", {1, 8, 12, 28}, {shape = "overlapped"})
cudaize{block = {columns, rows, planes}, threads = {32, 8}}
