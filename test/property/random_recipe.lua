-- Tries random commands, and prints each with its outcome. The test sets the seed and three flags first.
-- luacheck: read globals is_exact is_stencil is_cuda, globals L

local random = math.random

local function pick(list)
  return list[random(#list)]
end

---The loop at this position in the text, so that a printed command can be run again.
function L(position)
  return loops()[position]
end

---@class Place
---@field text string How a command names the loop: as one piece, or with all its pieces.
---@field handle userdata
---@field parent? Place
---@field children Place[]

---@return Place[] all, Place root
local function places()
  local all, open = {}, {[0] = {children = {}}}
  for position, handle in ipairs(loops()) do
    local depth = handle.depth
    local text = random(4) == 1 and ("%q"):format(handle.full_name) or ("L(%d)"):format(position)
    local place = {text = text, handle = handle, children = {}, parent = depth > 1 and open[depth - 1] or nil}
    table.insert(open[depth - 1].children, place)
    open[depth], all[position] = place, place
  end
  return all, open[0]
end

local function any_loop()
  return pick((places()))
end

---Up to `most` loops around one point, outermost first; unless `is_dense`, perhaps with others between them.
local function nested(most, is_dense)
  local place, chain = any_loop(), {}
  while #place.children > 0 and random(4) > 1 do place = pick(place.children) end
  while place and #chain < most do
    if is_dense or #chain == 0 or random(6) > 1 then table.insert(chain, 1, place) end
    place = place.parent
  end
  return chain
end

local function list(chain, text_of)
  local texts = {}
  for position, place in ipairs(chain) do texts[position] = text_of and text_of() or place.text end
  return table.concat(texts, ", ")
end

local function any_access(place)
  local all = accesses(place.handle)
  return #all > 0 and pick(all) or {array = "A", text = "A", rank = 2}
end

local function array_or_reference(access)
  return ("%q"):format(random(3) == 1 and access.text or access.array)
end

local function on_any_loop(arguments)
  return function() return any_loop().text .. pick(arguments) end
end

---For each command, a function that gives arguments for it, or nil if the nest has no place for it.
local writers = {
  shift = on_any_loop{", 1", ", 2", ", -1", ", 5"},
  scale = on_any_loop{", 2", ", 3"},
  reverse = on_any_loop{""},
  distribute = on_any_loop{""},
  peel = on_any_loop{", 1", ", 2", ", -1", ", -3"},
  unroll = on_any_loop{", 2", ", 2", ", 3", ", 4", ", 2, {jam = false}"},
  vectorize = on_any_loop{"", "", ", 2", ", 4"},
  parallel = on_any_loop{"", "", "", ", {collapse = 2}", ', {schedule = "dynamic", chunk = 2}',
                         ', {schedule = "static", chunk = 1}'},
}

function writers.permute()
  local chain = nested(random(2, 3))
  if #chain < 2 then return nil end
  table.insert(chain, random(#chain - 1), table.remove(chain))
  if #chain == 3 and random(2) == 1 then chain[2], chain[3] = chain[3], chain[2] end
  return list(chain)
end

function writers.tile()
  local chain = nested(random(3))
  if random(5) == 1 then table.insert(chain, 1, table.remove(chain)) end
  return ("{%s}, {%s}"):format(list(chain), list(chain, function() return pick{1, 2, 3, 4, 4, 5, 8, 16} end))
end

function writers.skew()
  local chain = nested(2)
  return #chain == 2 and ("%s, {[%s] = %d}"):format(chain[2].text, chain[1].text, pick{1, 1, 2, -1}) or nil
end

function writers.fuse()
  local all, root = places()
  local parents = #root.children > 1 and {root} or {}
  for _, place in ipairs(all) do
    if #place.children > 1 then table.insert(parents, place) end
  end
  if #parents == 0 then return nil end
  local siblings = pick(parents).children
  local first = random(#siblings - 1)
  return list{siblings[first], siblings[random(first + 1, #siblings)]}
end

function writers.split()
  local place = any_loop()
  local condition = pick{"@ < 3", "@ >= 5", "@ % 2 == 0", "2 * @ < #", "@ < #", "@ = #",
                         "# > 4", "@ < 2 || @ > 6"}
  local other = place.parent and random(3) > 1 and place.parent.handle.name or pick{"n", "m"}
  return ("%s, %q"):format(place.text, (condition:gsub("[@#]", {["@"] = place.handle.name, ["#"] = other})))
end

local MAPS = {
  {"[a] -> [-a]", "[a] -> [2a + 1]", "[a] -> [floor(a / 4), a mod 4]", "[a] -> [a % 2, a]"},
  {"[a, b] -> [a + b, b]", "[a, b] -> [b, a]", "[a, b] -> [a, b - a]", "[a, b] -> [2a + b, a]",
   "[a, b] -> [floor(b / 3), a, b]", "[a, b] -> [a + b, a - b]"},
}

function writers.remap()
  local chain = nested(random(2), true)
  return ('{%s}, "{ %s }"'):format(list(chain), pick(MAPS[#chain]))
end

function writers.datacopy()
  local place = any_loop()
  local access = any_access(place)
  local layouts = {"", "", ", {pad = 1}", ", {panel = {1, 4}}"}
  if access.rank == 2 then
    table.move({", {transpose = true}", ", {panel = {2, 4}}"}, 1, 2, #layouts + 1, layouts)
  end
  return ("%s, %s%s"):format(array_or_reference(access), place.text, pick(layouts))
end

function writers.scalar_replace()
  local place = any_loop()
  return ("%s, %s"):format(array_or_reference(any_access(place)), place.text)
end

function writers.expand()
  local place, written = any_loop(), {}
  for _, access in ipairs(accesses(place.handle)) do
    if access.writes then table.insert(written, access.array) end
  end
  return #written > 0 and ("%q, %s"):format(pick(written), place.text) or nil
end

function writers.prefetch()
  local place = any_loop()
  return ("%q, %s, %d"):format(any_access(place).array, place.text, pick{1, 8})
end

---All of these hold for n = 12 and m = 13, which the driver tries.
function writers.assume()
  return ("%q"):format(pick{"n >= 4", "n % 4 = 0", "m > n", "m >= 1 && m <= 16", "n = 12"})
end

function writers.reassociate()
  return is_exact and "" or nil
end

function writers.pipeline()
  local chain = nested(random(3))
  local step = #chain > 1 and random(3) > 1 and table.remove(chain)
  return ("{%s}%s"):format(list(chain), step and ", " .. step.text or "")
end

function writers.time_tile()
  local sizes = {pick{1, 2, 2, 3, 4}, pick{1, 2, 4, 5, 8}, random(2) == 1 and pick{3, 8, 16} or nil}
  local options = pick{"", "", "", ', {shape = "diamond"}', ', {shape = "overlapped"}', ", {lanes = 2}"}
  return ("%s, {%s}%s"):format(is_stencil and '"step"' or "L(1)", table.concat(sizes, ", "), options)
end

---One that reads the most.
local function busiest_statement()
  local best, most = nil, 0
  for _, statement in ipairs(statements()) do
    local weight = #accesses(statement) * random(2, 4)
    if statement.name:match("^S%d") and weight > most then best, most = statement, weight end
  end
  return best
end

function writers.partial_sums()
  local statement = is_exact and busiest_statement()
  local form = statement and pick{"", ', {form = "buffers"}', ', {form = "registers"}'}
  return statement and ("%q%s"):format(statement.name, form)
end

function writers.split_boundary()
  return random(4) == 1 and any_loop().text or ""
end

function writers.pad()
  return ("%q%s"):format(pick{"A", "A", "B", "scratch"}, random(2) == 1 and ", L(1)" or "")
end

function writers.compute_at()
  local all = places()
  return ("%q, %s"):format(pick{"scratch", "scratch", "B"}, all[random((#all + 1) // 2, #all)].text)
end

---An innermost loop, or else one around it, as a loop over weights has.
local function row_loop()
  local place = any_loop()
  while #place.children > 0 and place.handle.name ~= "j" do place = pick(place.children) end
  return place
end

function writers.register_tile()
  local column = row_loop()
  local chain = column.parent and random(3) > 1 and {column.parent, column} or {column}
  return ("{%s}, {%s}"):format(list(chain), list(chain, function() return pick{1, 1, 2, 3} end))
end

function writers.align()
  local place = row_loop()
  return ("%q, %s"):format(any_access(place).array, place.text)
end

function writers.stream()
  return ("%q, %s, {always = true}"):format(pick{"A", "B"}, row_loop().text)
end

---Mostly loops that are parallel, with blocks outside threads; but any loops may have any roles.
function writers.cudaize()
  local chain, blocks, threads, sizes = {}, {}, {}, {}
  for _, place in ipairs(nested(6, true)) do
    if #chain < 4 and (random(8) == 1 or is_parallel(place.handle)) then table.insert(chain, place) end
  end
  for position, place in ipairs(chain) do
    local roles = (position <= math.max(1, #chain // 2)) == (random(8) > 1) and blocks or threads
    table.insert(roles, random(#roles + 1), place)
  end
  for axis = 1, random(3) > 1 and #threads or 0 do sizes[axis] = pick{2, 3, 4, 8, axis == 1 and 32 or 1} end
  return ("{block = {%s}, thread = {%s}, threads = {%s}}"):format(list(blocks), list(threads),
    table.concat(sizes, ", "))
end

---A loop that is a block's, or inside one, if a few tries find it.
local function loop_in_block()
  for _ = 1, 8 do
    local place = any_loop()
    local outer = place
    while outer and not outer.handle.is_over_blocks do outer = outer.parent end
    if outer and not (place.children[1] and place.children[1].handle.is_over_blocks) then return place end
  end
  return any_loop()
end

function writers.copy_to_shared()
  local place = loop_in_block()
  local access = any_access(place)
  local options = pick{"", "", ", {double_buffer = true}", access.rank == 2 and ", {transpose = true}" or ""}
  return ("%s, %s%s"):format(array_or_reference(access), place.text, options)
end

function writers.copy_to_registers()
  local place = loop_in_block()
  return ("%s, %s"):format(array_or_reference(any_access(place)), place.text)
end

---@return boolean? is_accepted
local function attempt(name)
  local arguments = #loops() > 0 and writers[name]()
  if not arguments then return end
  local command = ("%s(%s)"):format(name, arguments)
  local is_accepted, refusal = try(assert(load(command)))
  print(is_accepted and command or ("-- %s: %s"):format(command, tostring(refusal):match("^[^ ]* ([^\n]*)")))
  return is_accepted
end

-- Recipes mostly restructure first and mark last, but any order must work.
local EARLY = {"permute", "permute", "tile", "tile", "shift", "skew", "reverse", "scale", "fuse", "fuse",
               "distribute", "peel", "split", "remap", "expand", "assume", "time_tile", "split_boundary"}
local LATE = {"unroll", "unroll", "vectorize", "vectorize", "vectorize", "parallel", "parallel", "datacopy",
              "datacopy", "scalar_replace", "prefetch", "pipeline", "align", "stream"}
local MOST_LOOPS = 10
if is_stencil then
  EARLY = {"time_tile", "time_tile", "time_tile", "time_tile", "partial_sums", "partial_sums", "partial_sums",
           "split_boundary", "split_boundary", "pad", "compute_at", "compute_at", "tile", "fuse", "shift"}
  LATE = {"register_tile", "register_tile", "register_tile", "vectorize", "parallel", "pipeline", "align",
          "stream", "partial_sums"}
  MOST_LOOPS = 16
end

if random(4) > (is_stencil and 3 or 1) then attempt("reassociate") end
if is_cuda then
  for _ = 1, random(0, 2) do attempt(pick(EARLY)) end
  writers.tile = function()
    local chain = nested(3, true)
    return ("{%s}, {%s}"):format(list(chain), list(chain, function() return pick{2, 3, 4, 4, 8} end))
  end
  for _ = 1, 3 do
    if attempt("tile") then break end
  end
  for _ = 1, 8 do
    if attempt("cudaize") then break end
  end
  for _ = 1, random(0, 6) do
    attempt(pick{"copy_to_shared", "copy_to_shared", "copy_to_shared", "copy_to_shared", "copy_to_registers",
                 "copy_to_registers", "cudaize", "unroll", "vectorize", "permute", "datacopy", "distribute"})
  end
  return
end
local count = is_stencil and random(3, 6) or random(5) == 1 and random(7, 9) or random(2, 6)
for step = 1, count do
  if #loops() > MOST_LOOPS then break end
  local is_early = (step <= count // 3 + 1) == (random(5) > 1)
  attempt(pick(is_early and EARLY or LATE))
end
