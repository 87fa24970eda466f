-- The temporaries get in the way of neither command.
parallel("y")
vectorize("x")
