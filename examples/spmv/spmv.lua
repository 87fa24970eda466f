-- Several executors, and an inspector that picks one from the matrix's structure.
sparse()
