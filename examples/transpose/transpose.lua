-- Within a tile, each cache line of both matrices is used whole before it is evicted.
local ii = tile({"i", "j"}, {32, 32})
permute{"j", "i"}
parallel(ii)
