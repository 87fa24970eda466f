-- 16 rows, each a point behind the one above, fill the lanes of the vectors.
time_tile("t", {param("steps", {16, 8}), 16})
