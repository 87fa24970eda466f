"""The tables `spmv`, `inspector`, `trisolve` and `cg`."""

import argparse
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import Failure, mean_ratio, print_table, ratio_text, warn
from sparse.matrices import (
    FAMILIES,
    GRIDS,
    LARGE,
    MEDIUM,
    Family,
    Form,
    Generated,
    Matrix,
    Pattern,
    Source,
    generated,
    is_wanted,
    load,
    market_files,
)
from sparse.measure import Method, Result, measure, measure_inspector
from sparse.versions import (
    FLOE,
    MKL,
    MKL_BEST,
    MKL_PEERS,
    OPENMP,
    SCHEDULES,
    SERIAL,
    floe_version,
    mkl_columns,
    mkl_settings,
    mkl_version,
    openmp_version,
    serial_version,
)

ROUNDS = 5
LONG_ROUNDS = 2  # For turns that take seconds.
TOLERANCE = 1e-10
CG_TOLERANCE = 1e-5  # Another order of summation may take a step more or fewer.


@dataclass(frozen=True)
class Row:
    matrix: Matrix
    results: dict[str, Result]

    def cell(self, column: str, text: Callable[[Result], str]) -> str:
        return text(self.results[column]) if column in self.results else "-"

    def rate(self, column: str) -> str:
        return self.cell(column, lambda result: f"{2 * self.matrix.nonzeros / result.seconds / 1e9:.2f}")

    def lead(self, peer: str) -> float | None:
        return self.results[peer].seconds / self.results[FLOE].seconds if {peer, FLOE} <= self.results.keys() else None

    def inspector_cost(self, column: str, unit: str) -> float | None:
        if {column, unit} <= self.results.keys():
            return self.results[column].inspector_seconds / self.results[unit].seconds
        return None


def known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def cost_text(cost: float | None) -> str:
    return "-" if cost is None else f"{cost:.1f}"


def method_for(
    options: argparse.Namespace, kernel: str, folder: Path, tolerance: float = TOLERANCE, rounds: int = ROUNDS
) -> Method:
    return Method(serial_version(kernel), tolerance, options.threads, options.rounds or rounds, folder)


def wanted(options: argparse.Namespace, sources: Sequence[Source]) -> list[Source]:
    kept = [source for source in sources if is_wanted(source, options.only)]
    if not kept:
        warn(f"--only matches none of: {'; '.join(source.name for source in sources)}")
    return kept


def fail_if_wrong(names: Sequence[str]) -> None:
    if names:
        raise Failure(f"Floe's version failed on: {'; '.join(names)}")


def print_leads(rows: Sequence[Row], peers: Sequence[str]) -> None:
    leads = {peer: known(row.lead(peer) for row in rows) for peer in peers}
    if len(peers) > 1:
        leads["the best peer"] = known(min(known(map(row.lead, peers)), default=None) for row in rows)
    lines = [[peer, mean_ratio(ratios), ratio_text(min(ratios, default=None))] for peer, ratios in leads.items()]
    print_table("Floe / peer", [["peer", "geometric mean", "worst"], *lines])


def print_inspector_costs(rows: Sequence[Row], inspectors: Sequence[str], unit: str) -> None:
    lines = [["inspector", "median", "worst"]]
    for column in inspectors:
        if costs := known(row.inspector_cost(column, unit) for row in rows):
            lines.append([column, cost_text(statistics.median(costs)), cost_text(max(costs))])
    print_table(f"Inspectors, in calls of the {unit} loop", lines)


def report_executors(options: argparse.Namespace, kernel: str, rows: Sequence[Row], peers: Sequence[str]) -> None:
    """A call of the first peer is the unit of the inspectors' costs."""
    unit, columns = peers[0], [*peers, FLOE]
    inspectors = [column for column in (FLOE, MKL) if column in columns]
    head = ["matrix", *columns, "format", *(f"/ {peer}" for peer in peers)]
    lines = [[*head, *(f"{column} inspects" for column in inspectors)]]
    for row in rows:
        chosen_format = row.cell(FLOE, lambda result: result.format)
        leads = [ratio_text(row.lead(peer)) for peer in peers]
        costs = [cost_text(row.inspector_cost(column, unit)) for column in inspectors]
        lines.append([row.matrix.name, *map(row.rate, columns), chosen_format, *leads, *costs])
    print_table(f"{kernel}: GFLOP/s on {options.threads} threads; inspectors in calls of the {unit} loop", lines)
    print_leads(rows, peers)
    print_inspector_costs(rows, inspectors, unit)
    fail_if_wrong([row.matrix.name for row in rows if FLOE not in row.results])


def spmv_table(options: argparse.Namespace, folder: Path) -> None:
    sources = wanted(options, generated(FAMILIES) + market_files(options.matrix))
    method = method_for(options, "spmv", folder)
    mkl = mkl_columns(options, MKL_PEERS)
    versions = [floe_version(options, "spmv", folder), *(openmp_version("spmv", schedule) for schedule in SCHEDULES)]
    versions += [mkl_version("spmv")] if mkl else []
    rows = []
    for source in sources:
        matrix = load(source, Form.GENERAL)
        settings = mkl_settings("spmv", matrix.block) if MKL_BEST in mkl else []
        rows.append(Row(matrix, measure(method, versions + settings, matrix)))
    report_executors(options, "spmv", rows, [OPENMP, *mkl])


def trisolve_table(options: argparse.Namespace, folder: Path) -> None:
    families = [family for family in FAMILIES if not family.is_constant]
    sources = wanted(options, generated(families) + market_files(options.matrix))
    method = method_for(options, "trisolve", folder)
    mkl = mkl_columns(options, [MKL])
    versions = [floe_version(options, "trisolve", folder), method.serial]
    versions += [mkl_version("trisolve")] if mkl else []
    matrices = [load(source, Form.LOWER) for source in sources]
    rows = [Row(matrix, measure(method, versions, matrix)) for matrix in matrices]
    report_executors(options, "trisolve", rows, [SERIAL, *mkl])


def inspector_table(options: argparse.Namespace, folder: Path) -> None:
    method = method_for(options, "spmv", folder, rounds=LONG_ROUNDS)
    floe = floe_version(options, "spmv", folder)
    sizes = (MEDIUM, LARGE)
    larger = wanted(options, generated(FAMILIES, [LARGE]))
    lines = [["matrix", "format", *(f"{size / 1e6:g}M" for size in sizes), "larger / smaller"]]
    wrong = []
    for family in (family for family in FAMILIES if Generated(family, LARGE) in larger):
        matrices = [load(source, Form.GENERAL) for source in generated([family], sizes)]
        if results := measure_inspector(method, floe, matrices):
            first, second = (1e9 * each.inspector_seconds / matrix.nonzeros for each, matrix in zip(results, matrices))
            formats = " / ".join(dict.fromkeys(result.format for result in results))
            lines.append([family.name, formats, f"{first:.2f}", f"{second:.2f}", ratio_text(second / first)])
        else:
            wrong.append(family.name)
    print_table(f"spmv's inspector: nanoseconds for each nonzero on {options.threads} threads", lines)
    fail_if_wrong(wrong)


def cg_table(options: argparse.Namespace, folder: Path) -> None:
    grids = [family for family in FAMILIES if family.pattern in GRIDS]
    sources = wanted(options, generated([*grids, Family(Pattern.BLOCKS)]))
    method = method_for(options, "cg", folder, CG_TOLERANCE, LONG_ROUNDS)
    versions = [floe_version(options, "cg", folder, "call.c"), openmp_version("cg")]
    matrices = [load(source, Form.POSITIVE_DEFINITE) for source in sources]
    rows = [Row(matrix, measure(method, versions, matrix)) for matrix in matrices]
    columns = (OPENMP, FLOE)
    lines = [["matrix", *(f"{column} steps" for column in columns), *columns, f"{OPENMP} / {FLOE}"]]
    for row in rows:
        steps = [row.cell(column, lambda result: str(result.steps)) for column in columns]
        times = [row.cell(column, lambda result: f"{1e3 * result.seconds:.1f}") for column in columns]
        lines.append([row.matrix.name, *steps, *times, ratio_text(row.lead(OPENMP))])
    print_table(f"cg: milliseconds on {options.threads} threads, the inspector included", lines)
    print_leads(rows, [OPENMP])
    fail_if_wrong([row.matrix.name for row in rows if FLOE not in row.results])
