"""What the tables share: the examples, `floe bench` and printing."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
CC = os.environ.get("CC", "cc").split()
OPTIMISE = ("-O3", "-march=native")

Word = str | Path


class Failure(Exception):
    """A program that the benchmark needs did not do its job."""


@dataclass(frozen=True)
class Example:
    name: str
    macros: tuple[str, ...] = ()  # As flags: -DR=5.

    @property
    def source(self) -> Path:
        return EXAMPLES / self.name / f"{self.name}.c"

    @property
    def recipe(self) -> Path:
        return self.source.with_suffix(".lua")

    @property
    def init_options(self) -> list[Word]:
        init = self.source.with_name("init.c")
        return ["--init", init] if init.exists() else []


@dataclass(frozen=True)
class Timing:
    seconds: float
    gflops: float


def run(command: Sequence[Word], folder: Path | None = None) -> str:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{done.stderr or done.stdout}")
    return done.stdout


def warn(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def chosen(names: Iterable[str], wanted: Sequence[str] | None) -> list[str]:
    """The names that the user asked for, or all of them."""
    return [name for name in names if not wanted or name in wanted]


def ratio_text(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else "-"


def mean_ratio(ratios: Sequence[float]) -> str:
    return ratio_text(statistics.geometric_mean(ratios) if ratios else None)


def print_table(title: str, rows: list[list[str]]) -> None:
    """As Markdown; the first row is the head."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{title}\n")
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = [row[0].ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:]))]
        print(f"| {' | '.join(cells)} |", flush=True)


def bench(
    options: argparse.Namespace, example: Example, sizes: str, peers: list[str], *flags: str, rounds: int = 5
) -> dict[str, Timing]:
    """The best timing for each name. Floe checks every version's results against the original's."""
    command = [options.floe, "bench", example.source, example.recipe, *example.init_options, "--json"]
    command += [*example.macros, "--size", sizes, "--threads", str(options.threads)]
    command += ["--rounds", str(options.rounds or rounds), *flags]
    command += [word for peer in peers for word in ("--peer", peer)]
    best: dict[str, Timing] = {}
    for timing in json.loads(run(command))["measurements"][0]["timings"]:
        name = timing["name"]
        if timing["failure"]:
            warn(f"{example.name}: {name} {timing['failure']}")
        elif name not in best or timing["seconds"] < best[name].seconds:
            best[name] = Timing(timing["seconds"], timing["gflops"])
    return best
