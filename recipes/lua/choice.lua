-- Choosing among executors at run time, and what every sparse format needs around it.

---@alias Loop string|userdata

---@class Alternative
---@field [1] string What `FUNCTION_format` calls it.
---@field [2] fun(loop: userdata) Transforms its own copy of the loop.
---@field optional? boolean It is left out if Floe refuses one of its commands.

---@class Nest
---@field row userdata
---@field entry userdata The ragged loop over a row's entries.

---How many branches around the running recipe have another to fall back on.
local fallbacks = 0

---@param list any[]
---@param is_wanted fun(item: any): boolean
---@return any[]
local function filtered(list, is_wanted)
  local kept = {}
  for _, item in ipairs(list) do
    if is_wanted(item) then kept[#kept + 1] = item end
  end
  return kept
end

---@param loop? userdata
---@return boolean
local function has_ragged_loop(loop)
  return #filtered(loops(loop), function(inner) return inner.is_ragged end) > 0
end

---The innermost ragged loops, each with its loop over rows: all of them, or those at or inside a loop.
---@param loop? Loop
---@param needed_by? string A command to refuse if there is none.
---@return Nest[]
local function sparse_nests(loop, needed_by)
  -- A call of memset may change any array, but the loop that it stands for does not.
  if needed_by and not loop and not has_ragged_loop() then try(unflatten) end
  local candidates = loops(loop)
  for _, piece in ipairs(loop and loop_named(loop).pieces or {}) do candidates[#candidates + 1] = piece end
  local nests = {}
  for _, entry in ipairs(candidates) do
    if entry.is_ragged and entry.row and not has_ragged_loop(entry) then
      nests[#nests + 1] = {row = entry.row, entry = entry}
    end
  end
  if #nests == 0 and needed_by then
    error(needed_by .. " needs a loop such as `for (j = ptr[i]; j < ptr[i + 1]; j++)` inside a loop over " ..
      "rows, with bounds that nothing in the region may change (a call may), and no " ..
      "`if`, `continue` or `break` on data around it; `floe show` calls it ragged", 0)
  end
  return nests
end

---The loops of this name and depth that are now around some statements.
---@param members string[] The statements' names.
---@param depth integer
---@param name string
---@return userdata[]
local function loops_around(members, depth, name)
  local found = {}
  for _, member in ipairs(members) do
    local exists, loop = pcall(loop_named, member .. "." .. name)
    for _, piece in ipairs(exists and loop.pieces or {}) do
      if piece.depth == depth then found[#found + 1] = piece end
    end
  end
  return found
end

---@param loop userdata A branch.
---@param alternative Alternative
---@param has_fallback boolean
---@return userdata[] The loops that go on under its name.
local function transform_branch(loop, alternative, has_fallback)
  local members, depth, name = {}, loop.depth, loop.name
  for position, statement in ipairs(statements(loop)) do members[position] = statement.name end
  local before = fallbacks
  local _ <close> = setmetatable({}, {__close = function() fallbacks = before end})
  fallbacks = fallbacks + (has_fallback and 1 or 0)
  enter_branch(loop, alternative[1])
  alternative[2](loop)
  local named = loops_around(members, depth, name)
  leave_branch()
  return named
end

---@param alternative Alternative|function
---@return Alternative
local function checked_alternative(alternative)
  if type(alternative) == "function" then return {"", alternative} end
  local is_pair = type(alternative) == "table" and type(alternative[1]) == "string"
  if not is_pair or type(alternative[2]) ~= "function" then
    error('choose: an alternative is a function, or a name and a function as in {"blocks", f}', 0)
  end
  return alternative
end

---Gives each alternative a copy of the loop. The first whose inspector succeeds runs.
---@param loop Loop
---@param ... Alternative|function
---@return userdata? The loops that still have the loop's name.
local function choose(loop, ...)
  if type(loop) ~= "string" and type(loop) ~= "userdata" or select("#", ...) == 0 then
    error('choose: give a loop and its alternatives, as in choose("i", function() dia() end, ...)', 0)
  end
  local alternatives, rest = {...}, loop_named(loop)
  local name, named, is_divided = rest.name, {}, false
  local function add(found) table.move(found, 1, #found, #named + 1, named) end
  for position = 1, #alternatives - 1 do
    local alternative = checked_alternative(alternatives[position])
    local function divide()
      local first, others = branch(rest)
      add(transform_branch(first, alternative, true))
      rest, is_divided = others, true
    end
    if alternative.optional then try(divide) else divide() end
  end
  local last = checked_alternative(alternatives[#alternatives])
  if not is_divided then return last[2](rest) end
  add(transform_branch(rest, last, false))
  return #named > 0 and rename(named, name) or nil
end

---Shares the rows among threads, by their entries, if they are independent.
---@param row userdata
---@param schedule? string
local function share_rows(row, schedule)
  for _, dependence in ipairs(dependences(row)) do
    -- Threads would have to add to the same elements one at a time.
    if dependence.directions[row.depth] ~= "=" then return end
  end
  try(parallel, row, {schedule = schedule or "balanced"})
end

-- Eight warps.
local THREADS_IN_BLOCK = 256

---Gives each row a thread of a GPU. Neighbouring threads take the rows of a slice, and so load together.
---@param outer userdata
---@param height? integer The rows in each of its iterations.
local function map_rows(outer, height)
  local blocks = tile({outer}, {math.max(1, THREADS_IN_BLOCK // (height or 1))})
  cudaize{block = {blocks}, thread = height and {loops(outer)[1], outer} or {outer}}
end

---@class FormatOptions
---@field cuda? boolean Maps the rows to a GPU.
---@field loop? Loop The matrix to convert, where the region has several.
---@field parallel? boolean False to leave threads to the recipe.
---@field never_fails? boolean The layout needs no fallback.

---Applies a layout to each matrix. If its inspector gives up, the rows run as they are, unless an enclosing
---`choose` has a next alternative.
---@param name string
---@param options FormatOptions
---@param lay_out fun(row: userdata, entry: userdata): userdata, string?, integer? Gives the new loop over
---rows, its schedule, and the height of its slices.
---@return userdata?
local function sparse_format(name, options, lay_out)
  local made
  for _, nest in ipairs(sparse_nests(options.loop, name)) do
    local row_name = nest.row.name
    if #sparse_nests(nest.row) > 1 and not options.loop then
      error(("%s: loop %s holds several ragged loops; distribute it, or pick one with {loop = ...}")
        :format(name, row_name), 0)
    end
    local function finish(outer, schedule, height)
      if options.cuda then
        map_rows(outer, height)
      elseif options.parallel ~= false then
        share_rows(outer, schedule)
      end
      return rename(outer, row_name)
    end
    local function convert() return finish(lay_out(nest.row, nest.entry)) end
    reassociate(nest.entry)
    serial(nest.row)
    local is_alone = fallbacks == 0 and not options.never_fails
    if is_alone then made = choose(nest.row, {name, convert}, {"csr", finish}) else made = convert() end
  end
  return made
end

return {choose = choose, sparse_nests = sparse_nests, sparse_format = sparse_format}
