dia{cuda = true}
