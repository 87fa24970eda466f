"""A row of the benchmark, and what can be read from its example's signature."""

import math
import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from common import Example
from stencils.formulas import Formulas, reads


class Group(Enum):
    LOW_ORDER = "single sweeps of radius 1"
    STARS = "stars of radius 2 to 5"
    LARGE_BOXES = "boxes of 121 points or more"
    TIME_2D = "time loops in 2D"
    TIME_3D = "time loops in 3D"
    LOOK_UPS = "table look-ups"


@dataclass(frozen=True)
class Stencil:
    """The function takes the number of steps, if it has a time loop, then the extents, then scalars and arrays."""

    example: Example
    group: Group
    formulas: Formulas
    shape: tuple[int, ...]
    steps: int = 0
    sweeps_per_step: float = 1

    @cached_property
    def signature(self) -> str:
        match = re.search(rf"^void {self.example.name}\([^)]*\)", self.example.source.read_text(), re.MULTILINE)
        assert match
        return match[0]

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        """The type and name of each. An array's type is `void *`."""
        parameters = []
        for text in self.signature.partition("(")[2].rstrip(")").split(","):
            *_, name = re.findall(r"\w+", text.partition("[")[0])
            parameters.append(("void *" if re.search(r"[*[]", text) else text.split()[0], name))
        return parameters

    def names_of(self, c_type: str) -> list[str]:
        return [name for declared, name in self.parameters if declared == c_type]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def extents(self) -> list[str]:
        return self.names_of("int")[-self.rank :]

    @property
    def real(self) -> str:
        return "float" if "float" in self.signature else "double"

    @property
    def cell_bytes(self) -> int:
        """Of one point in all the fields that the caller sees."""
        return (4 if self.real == "float" else 8) * sum(not self.is_local(name) for name in self.fields)

    @property
    def fields(self) -> list[str]:
        return sorted({name for update in self.formulas.updates for name in (update.target, *reads(update))})

    def is_local(self, field: str) -> bool:
        return field.partition("[")[0] not in self.names_of("void *")

    @property
    def periods(self) -> int:
        """How often the formulas' updates run."""
        assert self.steps % self.formulas.period == 0
        return self.steps // self.formulas.period or 1

    @property
    def margin(self) -> int:
        return max(max(ends) for update in self.formulas.updates for ends in update.margins)

    def sizes(self, shape: tuple[int, ...]) -> str:
        """For `floe bench --size`."""
        values = (self.steps, *shape) if self.steps else shape
        return ",".join(f"{name}={value}" for name, value in zip(self.names_of("int"), values, strict=True))

    def points(self, shape: tuple[int, ...]) -> float:
        """How many updates of a point one call makes."""
        return math.prod(extent - 2 * self.margin for extent in shape) * (self.steps * self.sweeps_per_step or 1)
