"""Compiles a stencil with Halide, ahead of time. It runs in the peers' virtual environment.

The time loop is cut into passes, each a pipeline of several updates in overlapped tiles. A pass cannot overwrite what
its other tiles read, so such a field goes to a twin array, and the two change places. Tests for the border would
turn every load into a gather, so a pass has one pipeline for the core of the grid and others for slabs around it.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import halide as hl

from stencils.formulas import Expr, Margins, Update, inside, reads
from stencils.peers import read_request
from stencils.stencil import Stencil
from stencils.variants import Halide
from stencils.wrapper import Box, address, box_within, pointer, slabs, write_wrapper

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoRuntime)
WINDOW_ROWS = 4  # The examples with several updates have radius 1.
RUNTIME_HEADER = Path(hl.install_dir()) / "include" / "HalideRuntime.h"


def readers(field: str, updates: Sequence[Update]) -> list[Update]:
    """Those that read the value that the field has before all of them."""
    found = []
    for update in updates:
        if field in reads(update):
            found.append(update)
        if update.target == field:
            break
    return found


@dataclass(frozen=True)
class Pass:
    updates: tuple[Update, ...]
    outputs: tuple[str, ...]

    def writer(self, field: str) -> int:
        return max(k for k, update in enumerate(self.updates) if update.target == field)

    def users(self, index: int) -> list[Update]:
        return readers(self.updates[index].target, self.updates[index + 1 :])

    def needs_twin(self, field: str) -> bool:
        """No twin is needed if nothing reads the old value, or just the point that replaces it."""
        last = self.writer(field)
        is_pointwise = not self.users(last) and reads(self.updates[last]).get(field) == 0
        is_only_writer = sum(update.target == field for update in self.updates) == 1
        old = readers(field, self.updates)
        return bool(old) and not (old == [self.updates[last]] and is_pointwise and is_only_writer)

    @property
    def is_in_place(self) -> bool:
        """If so, no point may be computed twice."""
        return any(readers(field, self.updates) and not self.needs_twin(field) for field in self.outputs)

    @property
    def region(self) -> Margins:
        """What it writes. A twin needs the border too."""
        margins = {self.updates[self.writer(field)].margins for field in self.outputs}
        first = next(iter(margins))
        return first if len(margins) == 1 and not any(map(self.needs_twin, self.outputs)) else inside(0, len(first))


def keeps_border(stencil: Stencil, step: Pass, index: int) -> bool:
    """Whether an update's value is needed where it assigns nothing."""
    update = step.updates[index]
    is_wider = bool(step.users(index)) or update.margins != step.region
    return is_wider and update.margins != inside(0, stencil.rank) and not stencil.is_local(update.target)


def natural_lanes(stencil: Stencil) -> int:
    return TARGET.natural_vector_size(real_type(stencil))


def real_type(stencil: Stencil) -> hl.Type:
    return hl.Float(32 if stencil.real == "float" else 64)


def core_of(stencil: Stencil, step: Pass) -> Margins:
    """Where the border has no influence. The slabs at the ends of the rows are whole vectors wide."""
    if not stencil.formulas.is_clamped and not any(keeps_border(stencil, step, k) for k in range(len(step.updates))):
        return step.region
    reach = sum(max(reads(update).values()) for update in step.updates)
    lanes = natural_lanes(stencil)
    return inside(reach, stencil.rank - 1) + inside(max(step.region[-1]) + math.ceil(reach / lanes) * lanes, 1)


def cut_into_passes(stencil: Stencil, depth: int) -> list[Pass]:
    updates = tuple(stencil.formulas.updates) * stencil.periods
    depth = depth or len(updates)
    passes = []
    for start in range(0, len(updates), depth):
        own, later = updates[start : start + depth], updates[start + depth :]
        final = {field for field in stencil.fields if not stencil.is_local(field)} - {each.target for each in later}
        outputs = {each.target for each in own if each.target in final or readers(each.target, later)}
        passes.append(Pass(own, tuple(sorted(outputs))))
    return passes


class Pipeline:
    """The algorithm of one pass. It is the `Point` of the formulas. Halide lists dimensions innermost first."""

    def __init__(self, stencil: Stencil, step: Pass, guarded: int) -> None:
        """It tests for the border in the `guarded` outermost dimensions."""
        self.stencil, self.step, self.first_guarded = stencil, step, stencil.rank - guarded
        self.type = real_type(stencil)
        self.vars = [hl.Var(name) for name in "xyz"[: stencil.rank]]
        self.extents = [hl.Param(hl.Int(32), f"extent{k}") for k in range(stencil.rank)]
        self.scalars = {name: hl.Param(self.type, name) for name in stencil.names_of(stencil.real)}
        self.tables = {name: self.image(name, shape[::-1]) for name, shape in stencil.formulas.tables.items()}
        self.inputs = {field: self.image(pointer(field), self.extents) for field in stencil.fields}
        self.stages: list[hl.Func] = []  # Those that need storage.
        self.reductions: list[tuple[hl.Func, hl.RDom]] = []
        self.values: dict[str, hl.Func] = {}
        for index in range(len(step.updates)):
            self.define(index)
        self.result = hl.Func("result")
        self.result[self.vars] = tuple(self.values[field][self.vars] for field in step.outputs)

    def image(self, name: str, extents: Sequence[Expr]) -> hl.ImageParam:
        image = hl.ImageParam(self.type, len(extents), name)
        stride = 1
        for k, extent in enumerate(extents):
            image.dim(k).set_bounds(0, extent).set_stride(stride)
            stride = extent * stride
        return image

    def define(self, index: int) -> None:
        update = self.step.updates[index]
        value = update.formula(self)
        if keeps_border(self.stencil, self.step, index):
            border = self.inputs[update.target][self.clamped(self.vars)]
            dimensions = list(zip(self.vars, self.extents, update.margins[::-1]))
            for var, extent, (low, high) in dimensions[self.first_guarded :]:
                value = hl.select((var < low) | (var >= extent - high), border, value)
        stage = hl.Func(f"update{index}")
        stage[self.vars] = value
        self.values[update.target] = stage
        if any(reads(user)[update.target] > 0 for user in self.step.users(index)):
            self.stages.append(stage)

    def clamped(self, place: Sequence[Expr]) -> list[Expr]:
        inside_grid = [hl.clamp(value, 0, extent - 1) for value, extent in zip(place, self.extents)]
        return [*place[: self.first_guarded], *inside_grid[self.first_guarded :]]

    def __call__(self, name: str, *offsets: Expr) -> Expr:
        place = [var + offset for var, offset in zip(self.vars, offsets[::-1])] or self.vars
        if self.stencil.formulas.is_clamped or name not in self.values:
            place = self.clamped(place)
        return self.values.get(name, self.inputs[name])[place]

    def entry(self, table: str, *subscripts: Expr) -> Expr:
        return self.tables[table][list(subscripts[::-1])]

    def scalar(self, name: str) -> Expr:
        return self.scalars[name]

    def real(self, value: float) -> Expr:
        return hl.cast(self.type, hl.f64(value))

    def whole_distance(self, a: Expr, b: Expr, limit: int) -> Expr:
        return hl.unsafe_promise_clamped(hl.i32(hl.abs(a - b)), 0, limit)

    def if_colour(self, colour: int, then: Expr, otherwise: Expr) -> Expr:
        return hl.select(sum(self.vars[1:], self.vars[0]) % 2 == colour, then, otherwise)

    def sums(self, radius: int, terms: Callable[..., Sequence[Expr]]) -> Sequence[Expr]:
        offset = hl.RDom([(-radius, 2 * radius + 1)] * 3)
        values = terms(offset.z, offset.y, offset.x)
        total = hl.Func("total")
        total[self.vars] = tuple(self.real(0) for _ in values)
        total[self.vars] = tuple(total[self.vars][k] + value for k, value in enumerate(values))
        self.reductions.append((total, offset))
        return [total[self.vars][k] for k in range(len(values))]


def schedule(pipeline: Pipeline, variant: Halide) -> None:
    """Parallel tiles; within one, rows in order, with the earlier updates computed just ahead of them."""
    result, (x, y, *_) = pipeline.result, pipeline.vars
    lanes = variant.vectors * natural_lanes(pipeline.stencil)
    guard = hl.TailStrategy.GuardWithIf
    shift = guard if pipeline.step.is_in_place else hl.TailStrategy.ShiftInwards
    is_core = pipeline.first_guarded == len(pipeline.vars)
    tiles = []
    for var, size, extent in zip(pipeline.vars, variant.tile[::-1], pipeline.stencil.shape[::-1]):
        if size:
            tiles.append(hl.Var(f"{var.name()}_tile"))
            even_size = math.ceil(extent / math.ceil(extent / size))
            result.split(var, tiles[-1], var, even_size, shift if is_core else guard)
    lane, row = hl.Var("lane"), hl.Var("row")
    result.split(x, x, lane, lanes, shift).split(y, y, row, variant.rows, shift)
    result.reorder(lane, row, *pipeline.vars, *tiles).vectorize(lane).unroll(row)

    def fuse(inner: hl.Var, outer: hl.Var) -> hl.Var:
        result.fuse(inner, outer, inner)
        return inner

    tile = reduce(fuse, tiles)
    result.parallel(tile)
    for stage in pipeline.stages:
        stage.store_at(result, tile).compute_at(result, pipeline.vars[-1] if variant.slides else tile)
        stage.vectorize(x, lanes).align_storage(x, lanes)
        if variant.slides:
            stage.fold_storage(pipeline.vars[-1], WINDOW_ROWS)
    for total, offset in pipeline.reductions:
        total.compute_at(result, x).vectorize(x).unroll(y)
        total.update().reorder(x, y, offset.x, offset.y, offset.z).vectorize(x).unroll(y).unroll(offset.x)


def buffer(stencil: Stencil, cells: str, extents: Sequence[str], box: Box | None = None) -> str:
    """C for a view of a dense array, or of a box in it."""
    dimensions, stride = [], "1"
    for extent, (first, last) in zip(extents[::-1], (box or [("0", f"{extent} - 1") for extent in extents])[::-1]):
        dimensions.append(f"{{{first}, {last} - ({first}) + 1, {stride}}}")
        cells += f" + ({first}) * {stride}"
        stride += f" * {extent}"
    return (
        f"&(halide_buffer_t){{.host = (uint8_t *)(({stencil.real} *){cells}), .dimensions = {len(extents)},"
        f" .type = {{halide_type_float, 8 * sizeof({stencil.real}), 1}},"
        f" .dim = (halide_dimension_t[]){{{', '.join(dimensions)}}}}}"
    )


def twin(field: str) -> str:
    return f"{pointer(field)}_twin"


def call(stencil: Stencil, step: Pass, function: str, box: Box) -> str:
    arguments = [*stencil.extents[::-1], *stencil.names_of(stencil.real)]
    arguments += [buffer(stencil, name, list(map(str, shape))) for name, shape in stencil.formulas.tables.items()]
    arguments += [buffer(stencil, pointer(field), stencil.extents) for field in stencil.fields]
    for field in step.outputs:
        cells = twin(field) if step.needs_twin(field) else pointer(field)
        arguments.append(buffer(stencil, cells, stencil.extents, box))
    return f"if ({function}({', '.join(arguments)})) abort();"


def swap(field: str) -> str:
    return f"{{ void *old = {pointer(field)}; {pointer(field)} = {twin(field)}; {twin(field)} = old; }}"


def come_home(stencil: Stencil, field: str) -> list[str]:
    """Copies a field that has ended in its twin."""
    return [
        f"if ({pointer(field)} != {address(stencil, field)}) {{",
        "#pragma omp parallel for",
        f"  for (long k = 0; k < cells; k++) {twin(field)}[k] = {pointer(field)}[k];",
        "}",
    ]


def compile_pipeline(pipeline: Pipeline, stem: Path) -> None:
    parameters = [*pipeline.extents, *pipeline.scalars.values(), *pipeline.tables.values(), *pipeline.inputs.values()]
    files = {hl.OutputFileType.object: f"{stem}.o", hl.OutputFileType.c_header: f"{stem}.h"}
    pipeline.result.compile_to(files, parameters, stem.name, TARGET)


def generate(stencil: Stencil, variant: Halide, folder: Path) -> None:
    """Leaves C and object files in the folder."""
    for_slabs = Halide((32,) * (stencil.rank - 1) + (0,), vectors=1, slides=False)
    names: dict[tuple[Pass, int], str] = {}

    def function_for(step: Pass, guarded: int) -> str:
        if (step, guarded) not in names:
            names[step, guarded] = f"pass{len(names)}"
            pipeline = Pipeline(stencil, step, guarded)
            schedule(pipeline, for_slabs if guarded else variant)
            compile_pipeline(pipeline, folder / names[step, guarded])
        return names[step, guarded]

    statements = ["halide_set_num_threads(omp_get_max_threads());"]
    passes = cut_into_passes(stencil, variant.depth)
    for step in passes:
        core = core_of(stencil, step)
        statements.append(call(stencil, step, function_for(step, 0), box_within(stencil, core)))
        for thin, box in slabs(stencil, step.region, core):
            statements.append(call(stencil, step, function_for(step, max(thin + 1, stencil.rank - 1)), box))
        statements += map(swap, filter(step.needs_twin, step.outputs))
    twinned = sorted({field for step in passes for field in step.outputs if step.needs_twin(field)})
    statements += [line for field in twinned for line in come_home(stencil, field)]
    headers = ["omp.h", RUNTIME_HEADER, *(f"{name}.h" for name in names.values())]
    preamble = "".join(f'#include "{header}"\n' for header in headers)
    write_wrapper(stencil, folder / "peer.c", preamble, statements, map(twin, twinned))


if __name__ == "__main__":
    if sys.argv[1] == "runtime":
        hl.compile_standalone_runtime(sys.argv[2], hl.get_host_target())
    else:
        generate(*read_request(Path(sys.argv[1])))
