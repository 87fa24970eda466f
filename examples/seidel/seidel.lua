-- Eight rows, each a point behind the one above, fill the lanes of a vector.
time_tile("t", {8, 8, 1024})
