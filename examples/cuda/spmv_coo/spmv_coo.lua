reassociate()
local entries = coalesce({"i", "k"}, "entry")
cudaize{block = {(tile({entries}, {256}))}, thread = {entries}}
