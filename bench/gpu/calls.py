"""Writes the C through which the suite's driver calls an example, from the example's signature."""

import re
from dataclasses import dataclass
from pathlib import Path

from common import Failure
from gpu.table import Problem

USUAL_RANGES = {"int": (-8, 8), "float": (-1, 1), "double": (-1, 1)}
PARAMETER = re.compile(r"\s*(const\s+)?(\w+)(\s*\*\s*|\s+)(\w+)\s*(\[.*\])?\s*", re.DOTALL)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    extents: str  # Empty for a scalar.
    is_const: bool


def parse_parameter(text: str, problem: Problem) -> Parameter:
    parts = PARAMETER.fullmatch(re.sub(r"\b(restrict|static)\b", "", text))
    if not parts or ("*" in parts[3] and parts[4] not in problem.lengths):
        raise Failure(f"bench/gpu/table.py gives no length for `{text.strip()}` of {problem.examples}")
    const, element, star, name, extents = parts.groups("")
    return Parameter(name, element, f"[{problem.lengths[name]}]" if "*" in star else extents, bool(const))


def parameters_of(source: Path, problem: Problem) -> list[Parameter]:
    signature = re.search(rf"\bvoid\s+{source.stem}\s*\((.*?)\)\s*{{", source.read_text(), re.DOTALL)
    if not signature:
        raise Failure(f"{source} does not define void {source.stem}(...)")
    return [parse_parameter(text, problem) for text in signature[1].split(",")]


def array_description(array: Parameter, problem: Problem) -> str:
    element = array.type if array.type in USUAL_RANGES else "float"  # A structure holds floats.
    low, high = problem.ranges.get(array.name, USUAL_RANGES[element])
    size = f"sizeof({array.type}{array.extents})"
    return f'(suite_array){{"{array.name}", {size}, suite_{element}, {int(not array.is_const)}, {low}, {high}, 0}}'


def call_source(source: Path, problem: Problem) -> str:
    parameters = parameters_of(source, problem)
    scalars = [parameter for parameter in parameters if not parameter.extents]
    arrays = [parameter for parameter in parameters if parameter.extents]
    values = {scalar.name: f"call->scalars[{k}]" for k, scalar in enumerate(scalars)}
    values |= {array.name: f"call->arrays[{k}].data" for k, array in enumerate(arrays)}
    lines = [
        '#include "call.h"',
        "#include SOURCE",
        "",
        "double suite_describe(suite_call *call) {",
        "  const long entries = call->entries;",
        *(f"  const {scalar.type} {scalar.name} = {values[scalar.name]};" for scalar in scalars),
        *(f"  call->arrays[call->array_count++] = {array_description(array, problem)};" for array in arrays),
        f"  return {problem.work};",
        "}",
        "",
        "void suite_run(const suite_call *call) {",
        *([f"  {problem.prepare}"] if problem.prepare else []),
        f"  {source.stem}({', '.join(values[parameter.name] for parameter in parameters)});",
        "}",
    ]
    return "\n".join(lines) + "\n"
