-- Rows that do not depend on each other run together.
level_set("i")
