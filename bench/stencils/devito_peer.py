"""Generates a stencil's C with Devito. It runs in the peers' virtual environment.

Devito's functions get no halo, so that its kernels work on the caller's arrays. Updates that are independent share an
operator where all of them apply and none reads beyond the grid. Other operators do the slabs that remain.
"""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import devito
import numpy
import sympy
from devito.symbolics import INT

from stencils.formulas import Expr, Margins, Update, add, cube, reads
from stencils.peers import read_request
from stencils.stencil import Stencil
from stencils.wrapper import Box, box_within, pointer, slabs, write_wrapper


class Symbols:
    """Devito's objects for a stencil. It is the `Point` of the formulas."""

    def __init__(self, stencil: Stencil) -> None:
        real = numpy.float32 if stencil.real == "float" else numpy.float64
        self.grid = devito.Grid(shape=stencil.shape, dtype=real)
        self.fields = {
            field: devito.Function(name=pointer(field), grid=self.grid, space_order=0) for field in stencil.fields
        }
        self.scalars = {name: devito.Constant(name=name, dtype=real) for name in stencil.names_of(stencil.real)}
        self.extents = [devito.Constant(name=name, dtype=numpy.int32) for name in stencil.extents]
        self.tables = {}
        for name, shape in stencil.formulas.tables.items():
            dimensions = [devito.Dimension(f"{name}{k}") for k in range(len(shape))]
            self.tables[name] = devito.Function(
                name=name, dimensions=dimensions, shape=shape, dtype=real, space_order=0
            )
        self.clamps = False

    def __call__(self, name: str, *offsets: int) -> Expr:
        place = list(self.grid.dimensions)
        for k, offset in enumerate(offsets):
            place[k] += offset
            if self.clamps and offset:
                last = self.extents[k] - 1
                place[k] = devito.Max(place[k], 0) if offset < 0 else devito.Min(place[k], last)
        return self.fields[name][tuple(place)]

    def entry(self, table: str, *subscripts: Expr) -> Expr:
        return self.tables[table][subscripts]

    def scalar(self, name: str) -> Expr:
        return self.scalars[name]

    def real(self, value: float) -> Expr:
        return sympy.Float(value)

    def whole_distance(self, a: Expr, b: Expr, _: int) -> Expr:
        return INT(sympy.Abs(a - b))

    def if_colour(self, colour: int, then: Expr, otherwise: Expr) -> Expr:
        return otherwise + sympy.Mod(sum(self.grid.dimensions) + colour + 1, 2) * (then - otherwise)

    def sums(self, radius: int, terms: Callable[..., Sequence[Expr]]) -> Sequence[Expr]:
        return [add(column) for column in zip(*(terms(*offsets) for offsets in cube(radius, 3)))]

    def operator(self, name: str, updates: Sequence[Update], clamps: bool) -> devito.Operator:
        self.clamps = clamps
        equations = [devito.Eq(self(update.target), update.formula(self)) for update in updates]
        return devito.Operator(equations, name=name, opt=("advanced", {"openmp": True, "blockrelax": True}))


def independent_groups(updates: Sequence[Update]) -> list[list[Update]]:
    groups: list[list[Update]] = []
    for update in updates:
        if not groups or any(other.target in reads(update) or update.target in reads(other) for other in groups[-1]):
            groups.append([])
        groups[-1].append(update)
    return groups


def core_of(stencil: Stencil, group: Sequence[Update]) -> Margins:
    reach = max(max(reads(update).values()) for update in group) if stencil.formulas.is_clamped else 0
    dimensions = zip(*(update.margins for update in group))
    return tuple((max(reach, *lows), max(reach, *highs)) for lows, highs in (zip(*ends) for ends in dimensions))


def call(stencil: Stencil, operator: devito.Operator, box: Box) -> str:
    def argument(parameter: Expr) -> str:
        name = parameter.name
        if name in stencil.formulas.tables or name in map(pointer, stencil.fields):
            shape = ", ".join(map(str, stencil.formulas.tables.get(name, stencil.extents)))
            return f"&(struct dataobj){{.data = {name}, .size = (int[]){{{shape}}}}}"
        if match := re.fullmatch(r"([xyz])(_m|_M|_size|\d+_blk0_size)", name):
            k = "xyz".index(match[1])
            return {"_m": box[k][0], "_M": box[k][1], "_size": stencil.extents[k]}.get(match[2], f"BLOCK{k}")
        if name == "timers":
            return "&(struct profiler){0}"
        return "omp_get_max_threads()" if name.startswith("nthreads") else name

    return f"  {operator.name}({', '.join(map(argument, operator.parameters))});"


def kernel_text(operator: devito.Operator) -> str:
    """Without the claim that arrays are aligned, and with names for its types that no other operator has."""
    text = re.sub(r"__attribute__ \(\(aligned \(\d+\)\)\)| aligned\([^)]*\)", "", str(operator))
    return re.sub(r"struct (dataobj|profiler)\b", rf"struct {operator.name}_\1", text)


def generate(stencil: Stencil, folder: Path) -> None:
    """The macros BLOCK0, BLOCK1 and BLOCK2 set the size of the blocks."""
    symbols = Symbols(stencil)
    kernels, calls = [], []

    def add_operator(updates: Sequence[Update], boxes: Sequence[Box], clamps: bool) -> None:
        operator = symbols.operator(f"kernel{len(kernels)}", updates, clamps)
        kernels.append(kernel_text(operator))
        calls.extend(call(stencil, operator, box).replace("struct ", f"struct {operator.name}_") for box in boxes)

    for group in independent_groups(stencil.formulas.updates):
        core = core_of(stencil, group)
        add_operator(group, [box_within(stencil, core)], clamps=False)
        for update in group:
            if rest := [box for _, box in slabs(stencil, update.margins, core)]:
                add_operator([update], rest, stencil.formulas.is_clamped)
    loop = f"for (int period = 0; period < {stencil.periods}; period++) {{"
    write_wrapper(stencil, folder / "peer.c", "\n".join(kernels), [loop, *calls, "}"])


if __name__ == "__main__":
    requested, _, destination = read_request(Path(sys.argv[1]))
    generate(requested, destination)
