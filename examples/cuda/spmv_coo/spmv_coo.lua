-- A thread for each entry, so that long rows do not matter. Lanes of one row add their terms first.
reassociate()
local entries = coalesce({"i", "k"}, "entry")
cudaize{block = {(tile({entries}, {param("entries", {256, 1024, 2048})}))}, thread = {entries}, threads = {256}}
