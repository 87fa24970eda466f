-- Strategies for sparse loops.

---The format that suits the matrix, from those that Floe can apply to the loop. Each limit on padding is
---about where the next format becomes faster.
---@param options? FormatOptions
---@return userdata?
local function sparse(options)
  if type(options) ~= "table" and options ~= nil then error("sparse: the options must be a table", 0) end
  options = options or {}
  local made
  for _, nest in ipairs(sparse_nests(options.loop, "sparse")) do
    ---@param more LayoutOptions
    ---@return LayoutOptions
    local function with(more)
      more.loop, more.parallel = nest.entry, options.parallel
      return more
    end
    ---@param row userdata
    local function tiles(row)
      expect_trips(row, {least = 1 << 16})
      expect_misses(row, 2 * machine().l2_bytes // 1024, 50)
      coo(nil, nil, with{})
    end
    made = choose(nest.row,
      {"bcsr 3x3", function() bcsr(3, 3, with{fill = 1.15}) end, optional = true},
      {"dia", function() dia(with{fill = 1.3, compress = "auto"}) end, optional = true},
      {"coo", tiles, optional = true},
      {"sell", function() sell(8, 4096, with{fill = 1.8, narrow = "auto", compress = "auto"}) end,
        optional = true},
      {"csr", function() csr(with{}) end})
  end
  return made
end

-- Rows that are finished before any later one starts. Their parts of two vectors fit a second-level cache.
local LEVEL_WINDOW = 1 << 14
-- The mean width of a level that pays for a barrier, and of one that fills a vector.
local ROWS_FOR_THREADS, ROWS_FOR_VECTORS = 256, 4
-- A longer row keeps the processor busy by itself, while it waits for the row before.
local MOST_ENTRIES_FOR_VECTORS = 4

---Runs a loop's iterations level by level: on threads, in vectors, or in order if the levels are too narrow.
---The name then means the loop that threads share.
---@param loop Loop
---@return userdata?
local function level_set(loop)
  if #sparse_nests() == 0 then try(unflatten) end -- A call of memcpy may change any array, unlike its loop.
  local row = loop_named(loop)
  local name, nest = row.name, sparse_nests(row)[1]
  local threaded
  local function on_threads()
    expect_trips(row, {least = ROWS_FOR_THREADS})
    parallel(row, {schedule = "balanced"})
    threaded = row.pieces[1]
  end
  local function in_vectors(level)
    expect_trips(nest.entry, {most = MOST_ENTRIES_FOR_VECTORS})
    local slices = ell_slices(row, nest.entry, ROWS_FOR_VECTORS, 1, {fill = 2})
    local function shared()
      expect_trips(slices, {least = ROWS_FOR_THREADS // ROWS_FOR_VECTORS})
      parallel(slices)
    end
    choose(level, {"threads", shared, optional = true}, function() end)
  end
  local function in_order() rename(row, name .. "_in_order") end
  local function by_levels()
    find_levels(row, {unit = ROWS_FOR_VECTORS, window = LEVEL_WINDOW})
    expect_trips(row, {least = ROWS_FOR_VECTORS})
    local has_vectors = nest and try(choose, row.parent, {"vectors", in_vectors}, {"threads", on_threads})
    if not has_vectors then on_threads() end
  end
  choose(row, {"levels", by_levels}, {"in order", in_order})
  return threaded
end

---Cuts a coalesced loop into chunks of equal length for threads. Within one, each run of entries that update
---the same element is summed by itself, and added once.
---@param loop Loop
---@param length? integer
---@return userdata chunks
local function segmented_reduction(loop, length)
  local entries, target = loop_named(loop), nil
  for _, access in ipairs(accesses(entries)) do
    if access.writes and not access.is_affine then target = access.array end
  end
  if not target then
    error("segmented_reduction needs a loop, as coalesce makes it, in which data choose what is updated", 0)
  end
  reassociate(entries)
  local chunks = tile({entries}, {length or 4096})
  compact(make_dense(entries, "segment", {by = target}))
  accumulate(entries, {merge = true})
  try(parallel, chunks)
  return chunks
end

return {sparse = sparse, level_set = level_set, segmented_reduction = segmented_reduction}
