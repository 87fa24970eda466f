parallel("y")
