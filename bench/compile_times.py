"""The table `compile`: what Floe and the C compiler take for each recipe."""

import argparse
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from common import CC, EXAMPLES, OPTIMISE, Example, Word, print_table, run

COMPILE_REPEATS = 5


def best_seconds(command: Sequence[Word], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        run(command)
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def peak_megabytes(command: Sequence[Word], folder: Path) -> float:
    report = folder / "memory"
    run(["time", "--format=%M", f"--output={report}", *command])
    return int(report.read_text()) * 1024 / 1e6


def examples_with_recipes() -> list[tuple[Path, Path]]:
    """Each recipe with the C file of its own name, or else of its folder's."""
    pairs = []
    for recipe in sorted(EXAMPLES.glob("*/*.lua")):
        sources = (recipe.with_suffix(".c"), Example(recipe.parent.name).source)
        pairs += [(source, recipe) for source in sources if source.exists()][:1]
    return pairs


def compile_table(options: argparse.Namespace, folder: Path) -> None:
    output = folder / "output.c"
    measured: dict[str, tuple[float, float, float]] = {}
    for source, recipe in examples_with_recipes():
        floe = [options.floe, "compile", source, recipe, "-o", output]
        cc = [*CC, *OPTIMISE, "-fopenmp", "-iquote", source.parent, "-c", output, "-o", folder / "output.o"]
        measured[str(recipe.relative_to(EXAMPLES))] = (
            best_seconds(floe, COMPILE_REPEATS),
            peak_megabytes(floe, folder),
            best_seconds(cc, 2),
        )
    columns = list(zip(*measured.values()))
    totals = {"median": tuple(map(statistics.median, columns)), "worst": tuple(map(max, columns))}
    rows = [["recipe", "floe compile (s)", "peak memory (MB)", "cc -O3 on the output (s)"]]
    for name, (seconds, megabytes, cc_seconds) in (measured | totals).items():
        rows.append([name, f"{seconds:.3f}", f"{megabytes:.0f}", f"{cc_seconds:.2f}"])
    print_table("Compile times", rows)
