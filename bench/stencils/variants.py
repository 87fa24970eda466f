"""The settings of each peer, and the candidates that `--search` tries."""

from dataclasses import dataclass
from itertools import product

from stencils.stencil import Group, Stencil


@dataclass(frozen=True)
class OpenMP:
    """`omp parallel for` on the outermost space loops, and `restrict` on the arrays."""

    simd: bool = False  # `omp simd` on the innermost space loops.
    unroll: bool = False  # `GCC unroll` on the loops inside those.


@dataclass(frozen=True)
class Polly:
    tile: tuple[int, ...] | None = None  # None leaves the sizes to Polly; () turns tiling off.
    eager: bool = True  # It also takes nests that it thinks unprofitable, and minutes over the largest.


@dataclass(frozen=True)
class Pluto:
    tile: tuple[int, ...] = ()
    diamond: bool = False


@dataclass(frozen=True)
class Halide:
    tile: tuple[int, ...]  # Outermost first; 0 leaves a dimension whole.
    vectors: int = 2  # In one trip of the innermost loop.
    rows: int = 1  # Unrolled and jammed.
    depth: int = 0  # Updates that one pass of overlapped tiles makes; 0 for all.
    slides: bool = True  # Within a tile, earlier updates are sliding windows.


@dataclass(frozen=True)
class Devito:
    block: tuple[int, ...]


Variant = OpenMP | Polly | Pluto | Halide | Devito


def openmp_candidates(stencil: Stencil) -> list[Variant]:
    has_inner_loops = stencil.example.source.read_text().count("for (") > stencil.rank * len(stencil.formulas.updates)
    return [OpenMP(), OpenMP(simd=True)] + [OpenMP(simd=True, unroll=True)] * (has_inner_loops and not stencil.steps)


def pluto_candidates(stencil: Stencil) -> list[Variant]:
    tiles = {
        Group.TIME_2D: [(16, 16, 1024), (32, 32, 512), (16, 16, 512), (4, 4, 2048)],
        Group.TIME_3D: [(16, 16, 16, 1024), (8, 8, 8, 1024), (16, 16, 8, 1024)],
    }
    if stencil.group not in tiles:
        return [Pluto((16, 16, 8192)[-stencil.rank :])]
    return [Pluto(*pair) for pair in product(tiles[stencil.group], (False, True))]


def halide_candidates(stencil: Stencil) -> list[Variant]:
    tiles = [(32, 0)] if stencil.rank == 2 else [(4, 0, 0), (2, 16, 0), (32, 16, 0), (32, 32, 0)]
    if not stencil.steps:
        return [Halide(tile, *shape) for tile, shape in product(tiles, [(1, 1), (2, 1), (1, 2)])]
    # Halide's own time grows steeply with the depth.
    tile, steps = ((256, 1024), (2, 4, 8)) if stencil.rank == 2 else ((64, 32, 0), (1, 2, 3))
    per_step = len(stencil.formulas.updates) // stencil.formulas.period
    depths = [1] + [per_step * count for count in steps if per_step * count > 1]
    return [
        Halide(tile if depth > 1 else tiles[0], vectors, depth=depth) for depth, vectors in product(depths, (1, 2))
    ]


def candidates(stencil: Stencil) -> list[Variant]:
    blocks = {2: [(16, 512), (32, 8192)], 3: [(8, 8, 1024), (32, 16, 1024), (64, 32, 1024), (4, 512, 1024)]}
    return [
        *openmp_candidates(stencil),
        Polly(eager=False),
        *map(Polly, [(), (16, 16, 8192)[-stencil.rank :]]),
        *pluto_candidates(stencil),
        *halide_candidates(stencil),
        *map(Devito, blocks[stencil.rank]),
    ]
