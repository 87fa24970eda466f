-- The loops over the vectors.
local others = {}
for _, loop in ipairs(loops()) do
  if loop.is_innermost and not loop.is_ragged then others[#others + 1] = loop end
end

-- The matrix is inspected once, before the first step.
sparse()

-- The dot products are summed in vectors, and by threads.
reassociate()
for _, loop in ipairs(others) do
  vectorize(loop)
  unroll(loop, 2)
  parallel(loop)
end
