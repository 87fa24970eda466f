std = "lua54"
max_line_length = 110

-- Floe's commands are globals that the program provides, and the files of recipes/lua add more. Running the
-- examples as tests finds a misspelt one.
files["**/examples"] = {ignore = {"113"}}
files["**/recipes/lua"] = {ignore = {"113", "131"}, allow_defined_top = true}
files["**/test"] = {ignore = {"113"}}
