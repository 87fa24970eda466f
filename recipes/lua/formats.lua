-- Sparse formats. Each is a few commands on the loops over a matrix's rows and entries.

---@class LayoutOptions : FormatOptions
---@field fill? number The most slots for each entry.
---@field narrow? boolean|"auto" 16-bit indices.
---@field compress? boolean|"uniform"|"items"|"values"|"auto" See `compress_values`.
---@field height? integer The rows in a slice of `dia`.
---@field vectorize? boolean False to leave vectors to the recipe.

-- Entries. It covers the latency of memory at a few cycles for each.
local PREFETCH_AHEAD = 48

-- With fewer the matrix fits a cache, where unpacking the indices costs more than it saves.
local LEAST_ITEMS_TO_NARROW = 1 << 17
local OPTIONS = {loop = true, parallel = true, fill = true, narrow = true, compress = true, vectorize = true,
                 height = true, cuda = true}
-- The threads of a GPU that load together.
local WARP = 32

---@param name string
---@param options any
---@return LayoutOptions
local function checked_options(name, options)
  if type(options) ~= "table" and options ~= nil then error(name .. ": the options must be a table", 0) end
  for key in pairs(options or {}) do
    if not OPTIONS[key] then error(("%s has no option %s"):format(name, tostring(key)), 0) end
  end
  return options or {}
end

---@param name string
---@param size any
---@param default? integer
---@return integer
local function checked_size(name, size, default)
  size = size == nil and default or size
  if type(size) ~= "number" or size < 1 or size ~= size // 1 then
    error(("%s: a size must be a whole number from 1, not %s"):format(name, tostring(size)), 0)
  end
  return math.tointeger(size)
end

---How many of the loop's widest values a vector holds.
---@param loop userdata
---@return integer
local function vector_lanes(loop)
  local widest = 1
  for _, access in ipairs(accesses(loop)) do
    for _, array in ipairs(access.writes and arrays(loop) or {}) do
      if array.name == access.array then widest = math.max(widest, array.element_bytes) end
    end
  end
  return math.max(2, machine().vector_bytes // math.max(widest, 4))
end

---Cuts the rows into slices, counted from the first row. The rows of one are called NAME_lane.
---@param row userdata
---@param height integer
---@return userdata
local function slice(row, height)
  if (row.least or 0) % height ~= 0 and not row.is_ragged then shift(row, -row.least) end
  local slices = tile({row}, {height})
  rename(row, row.name .. "_lane")
  return slices
end

---Runs a slice's rows side by side, in vectors if they fit. The last slice may be short, and is left as it
---is, so that the others need no code for a remainder.
---@param slices userdata
---@param height integer
local function in_lockstep(slices, height)
  local whole = slices.is_ragged and slices or peel(slices, -1)
  for _, piece in ipairs(whole.pieces) do
    local row = loops(piece)[1]
    local lanes = math.min(vector_lanes(row), height & -height)
    if lanes > 1 and not try(vectorize, row, lanes) then lanes = 1 end
    if height > lanes and height // lanes <= 16 then try(unroll, row, height // lanes) end
  end
end

---With a loop of its own in each row or entry, as for several vectors, a nest has a better one to vectorise.
---@param row userdata
---@param options LayoutOptions
---@return boolean
local function wants_lockstep(row, options)
  return options.vectorize ~= false and not options.cuda and #loops(row) == 1
end

---Applies the compressions in turn, until the matrix allows one.
---@param outer userdata
---@param items userdata
---@param ways string[]
---@param first? integer
local function compress_if_possible(outer, items, ways, first)
  first = first or 1
  if not ways[first] then return end
  local name = ways[first] == "uniform" and "uniform values" or "dictionary"
  choose(outer, {name, function() compress_values(items, ways[first]) end, optional = true},
    function(rest) compress_if_possible(rest, items, ways, first + 1) end)
end

---@param outer userdata
---@param items userdata
---@param options LayoutOptions
---@param ways string[] The compressions that "auto" tries.
local function shrink(outer, items, options, ways)
  local function compress(loop)
    if options.compress == "auto" then return compress_if_possible(loop, items, ways) end
    if options.compress then compress_values(items, options.compress ~= true and options.compress or nil) end
  end
  local function narrow(loop)
    narrow_indices(items)
    compress(loop)
  end
  if options.narrow ~= "auto" then return (options.narrow and narrow or compress)(outer) end
  local function narrow_if_large(loop)
    expect_trips(items, {least = LEAST_ITEMS_TO_NARROW, total = true})
    narrow(loop)
  end
  choose(outer, {"16-bit indices", narrow_if_large, optional = true}, function(loop)
    if options.compress ~= "auto" then compress(loop) end
  end)
end

---Slices whose rows take their first entries together, then their second, and so on. Each keeps its order.
---@param row userdata
---@param entry userdata
---@param height integer
---@param window integer Rows are sorted by length within windows of this many.
---@param options LayoutOptions
---@return userdata slices
local function ell_slices(row, entry, height, window, options)
  local is_lockstep = wants_lockstep(row, options)
  accumulate(entry)
  if window > 1 then try(sort_rows, row, {window = window}) end
  local slices = slice(row, height)
  local items = compact_and_pad(entry, {across = row, separate = true, fill = options.fill})
  pack_rows(slices)
  shrink(slices, items, options, {"uniform"})
  if is_lockstep then in_lockstep(slices, height) end
  return slices
end

---Sliced ELLPACK.
---@param height? integer
---@param window? integer
---@param options? LayoutOptions
local function sell(height, window, options)
  options = checked_options("sell", options)
  height, window = checked_size("sell", height, options.cuda and WARP or 8), checked_size("sell", window, 256)
  return sparse_format("sell", options, function(row, entry)
    return ell_slices(row, entry, height, window, options), nil, height
  end)
end

---ELLPACK, with the rows in their own order. Each slice is only as wide as its longest row.
---@param options? LayoutOptions
local function ell(options)
  options = checked_options("ell", options)
  return sparse_format("ell", options, function(row, entry)
    local height = options.cuda and WARP or 4 * vector_lanes(row)
    return ell_slices(row, entry, height, 1, options), nil, height
  end)
end

---Diagonals, cut into slices of rows. A slice holds those that cross it, so no entry needs an index.
---@param options? LayoutOptions
local function dia(options)
  options = checked_options("dia", options)
  return sparse_format("dia", options, function(row, entry)
    local height = checked_size("dia", options.height, options.cuda and WARP or 2 * vector_lanes(row))
    local is_lockstep = wants_lockstep(row, options)
    accumulate(entry)
    local slices = slice(row, height)
    local diagonal = make_dense(entry)
    skew(diagonal, {[row] = -1}, "diagonal")
    local items = compact_and_pad(diagonal, {across = row, separate = true, fill = options.fill})
    shrink(slices, items, {compress = options.compress}, {"uniform", "items"})
    if is_lockstep then in_lockstep(slices, height) end
    return slices, nil, height
  end)
end

---Dense blocks.
---@param height integer
---@param width? integer
---@param options? LayoutOptions
local function bcsr(height, width, options)
  height = checked_size("bcsr", height)
  width, options = checked_size("bcsr", width, height), checked_options("bcsr", options)
  return sparse_format(("bcsr %dx%d"):format(height, width), options, function(row, entry)
    local is_lockstep = wants_lockstep(row, options)
    accumulate(entry)
    local slices = slice(row, height)
    local column = make_dense(entry)
    local blocks = tile({column}, {width}, {"block"})
    local items = compact_and_pad(blocks, {across = row, separate = true, fill = options.fill})
    if (is_lockstep or options.cuda) and width <= 16 then unroll(column, width) end
    shrink(slices, items, {compress = options.compress}, {"items"})
    if is_lockstep then in_lockstep(slices, height) end
    return slices, nil, height
  end)
end

---Coordinates, listed tile by tile so that the parts of both vectors that a tile touches stay in the cache.
---@param height? integer
---@param width? integer
---@param options? LayoutOptions
local function coo(height, width, options)
  height, width = checked_size("coo", height, 32768), checked_size("coo", width, 4096)
  options = checked_options("coo", options)
  return sparse_format("coo", options, function(row, entry)
    local column = make_dense(entry)
    local bands, tiles = tile({row, column}, {height, width})
    local listed = compact(tiles)
    local narrow = options.narrow or options.narrow == nil and math.max(height, width) <= 65536
    local compress = options.compress == true and "values" or options.compress
    shrink(bands, listed, {narrow = narrow, compress = compress}, {"values"})
    for _, list in ipairs(loops(listed)) do
      for _, access in ipairs(list.is_ragged and accesses(list) or {}) do
        if access.is_gathered and not access.writes then prefetch(access.array, list, PREFETCH_AHEAD) end
      end
    end
    return bands, "dynamic"
  end)
end

---The rows as they are.
---@param options? FormatOptions
local function csr(options)
  options = checked_options("csr", options)
  local own = {loop = options.loop, parallel = options.parallel, cuda = options.cuda, never_fails = true}
  return sparse_format("csr", own, function(row) return row end)
end

---The entries column by column. A transposed product then has independent rows, and takes any other format.
---@param options? FormatOptions
local function csc(options)
  options = checked_options("csc", options)
  local own = {loop = options.loop, parallel = options.parallel, cuda = options.cuda, never_fails = true}
  return sparse_format("csc", own, function(row, entry)
    local column = make_dense(entry)
    permute{column, row}
    return compact(column)
  end)
end

return {sell = sell, ell = ell, dia = dia, bcsr = bcsr, coo = coo, csr = csr, csc = csc,
        ell_slices = ell_slices}
