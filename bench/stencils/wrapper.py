"""C that puts generated kernels behind an example's signature, and the boxes of the grid that they run on."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from stencils.formulas import Margins
from stencils.stencil import Stencil

Box = list[tuple[str, str]]  # C for the first and last subscript in each dimension, outermost first.


def box_within(stencil: Stencil, margins: Margins) -> Box:
    return [(str(low), f"{extent} - {high + 1}") for extent, (low, high) in zip(stencil.extents, margins)]


def slabs(stencil: Stencil, whole: Margins, core: Margins) -> Iterator[tuple[int, Box]]:
    """Boxes that make up the whole without the core, each with the dimension in which it is thin.
    In later dimensions it lies within the core."""
    outer, inner = box_within(stencil, whole), box_within(stencil, core)
    for k in range(stencil.rank):
        ends = [(outer[k][0], f"{inner[k][0]} - 1"), (f"{inner[k][1]} + 1", outer[k][1])]
        for side, end in enumerate(ends):
            if whole[k][side] < core[k][side]:
                yield k, [*outer[:k], end, *inner[k + 1 :]]


def pointer(field: str) -> str:
    """The variable that points at a field's cells."""
    return "p_" + re.sub(r"\W", "", field)


def address(stencil: Stencil, field: str) -> str:
    """Where the caller keeps a field."""
    name, _, level = field.rstrip("]").partition("[")
    return f"({stencil.real} *){name} + {level or 0} * cells"


def write_wrapper(
    stencil: Stencil, path: Path, preamble: str, statements: Iterable[str], scratch: Iterable[str] = ()
) -> None:
    """The statements can use `cells`, each field's pointer, and a spare grid under each name in `scratch`.
    Spare grids have the benchmark's size, and get their pages before the clock starts."""
    spare = [*scratch, *(pointer(field) for field in stencil.fields if stencil.is_local(field))]
    parameters = ", ".join(f"{c_type} {name}" for c_type, name in stencil.parameters)
    lines = [
        preamble,
        "#include <stdlib.h>",
        "#include <string.h>",
        *(f"static _Alignas(64) {stencil.real} {name}_cells[{math.prod(stencil.shape)}];" for name in spare),
        "__attribute__((constructor)) static void get_pages(void) {",
        *(f"memset({name}_cells, 1, sizeof {name}_cells);" for name in spare),
        "}",
        f"void {stencil.example.name}({parameters}) {{",
        f"const long cells = (long){' * '.join(stencil.extents)};",
        *(f"{stencil.real} *{name} = {name}_cells;" for name in spare),
        *(f"{stencil.real} *{pointer(f)} = {address(stencil, f)};" for f in stencil.fields if not stencil.is_local(f)),
        *statements,
        "}",
    ]
    path.write_text("\n".join(lines) + "\n")
