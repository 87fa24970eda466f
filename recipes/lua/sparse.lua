-- Strategies for sparse loops, which decide at run time.

---The format that suits the matrix, from those that Floe can apply to the loop. Each limit on padding is about
---where the format's memory traffic passes that of the next.
---@param options? FormatOptions
local function sparse(options)
  options = options or {}
  local nests = sparse_nests(options.loop)
  if #nests == 0 then return sell(8, 256, options) end
  local made
  for _, nest in ipairs(nests) do
    local function with(more)
      more.loop, more.parallel = nest.entry, options.parallel
      return more
    end
    local function alternative(name, apply) return {name, apply, optional = true} end
    made = choose(nest.row,
      alternative("dia", function() dia(with{fill = 1.2, compress = "auto"}) end),
      alternative("bcsr 3x3", function() bcsr(3, 3, with{fill = 1.15}) end),
      alternative("coo", function(row)
        expect_trips(row, {least = 65536})
        expect_misses(row, 2 * machine().l2_bytes // 1024, 50)
        coo(nil, nil, with{})
      end),
      alternative("sell", function() sell(8, 4096, with{fill = 1.8, narrow = "auto", compress = "auto"}) end),
      {"csr", function(row) try(parallel, row, {schedule = "balanced"}) end})
  end
  return made
end

---Runs a loop's iterations level by level.
---@param loop Loop
local function level_set(loop)
  return choose(loop,
    {"levels", function(row)
      local nest = sparse_nests(row)[1]
      find_levels(row, {unit = 4})
      expect_trips(row, {least = 4})
      local outer = row
      if nest then try(function() outer = ell_slices(row, nest.entry, 4, 1, {}) end) end
      parallel(outer)
    end},
    {"in order", function(row) rename(row, row.name .. "_in_order") end})
end

return {sparse = sparse, level_set = level_set}
