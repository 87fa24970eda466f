parallel("z")
