bcsr(3, 3, {cuda = true})
