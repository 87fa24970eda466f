local _, rows, columns = time_tile("t", {4, 48, 48}, {shape = "overlapped"})
cudaize{block = {columns, rows}, threads = {64, 4}}
