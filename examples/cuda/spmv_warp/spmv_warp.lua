-- A few lanes of a warp share each row of the matrix as it is.
reassociate()
local lanes = param("lanes", {8, 4, 32})
tile("i", 256 // lanes)
cudaize{block = {"ii"}, thread = {"k", "i"}, threads = {lanes, 256 // lanes}}
