-- A block of outputs for each trip of the innermost loop.

---Jams the outer loops, and vectorises the last one.
---@param loops (string|userdata)[] Nested loops, outermost first.
---@param sizes integer[] Iterations of each outer loop in the block, then vectors of the last.
local function register_tile(loops, sizes)
  if type(loops) ~= "table" or type(sizes) ~= "table" or #loops == 0 or #loops ~= #sizes then
    error('register_tile: give one size for each loop, as in register_tile({"i", "j"}, {4, 1})', 0)
  end
  vectorize(loops[#loops])
  for position, loop in ipairs(loops) do
    if sizes[position] ~= 1 then unroll(loop, sizes[position]) end
  end
end

return {register_tile = register_tile}
