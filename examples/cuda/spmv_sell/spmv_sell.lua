sell(32, param("window", {1, 1024}), {cuda = true})
