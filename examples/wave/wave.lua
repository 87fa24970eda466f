time_tile("t", {param("steps", {12, 24}), 2, param("rows", {16, 32})})
register_tile({"z", "x"}, {2, 1})
