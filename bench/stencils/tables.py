"""The tables `stencils` and `small`."""

import argparse
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import CC, OPTIMISE, Failure, bench, chosen, mean_ratio, print_table, ratio_text, run, warn
from stencils.peers import HERE, PEER_NAMES, build, is_installed
from stencils.stencil import Group, Stencil
from stencils.suite import SUITE
from stencils.variants import Variant, candidates, openmp_candidates
from stencils.winners import WINNERS
from store import cache_entry

ROUNDS = 2
# The bytes of all arrays together, for caches of 512 KB for each core and of 32 MB.
L2_BYTES = 400e3
L3_BYTES = 8e6
NARROW_ROW = 19


@dataclass(frozen=True)
class Row:
    name: str
    floe: float  # Points a second.
    peers: dict[str, float]

    @property
    def stencil(self) -> Stencil:
        return SUITE[self.name]

    @property
    def lead(self) -> float | None:
        return self.floe / max(self.peers.values()) if self.peers else None


def peer_name(variant: Variant) -> str:
    return type(variant).__name__


def measure(
    options: argparse.Namespace,
    name: str,
    shape: tuple[int, ...],
    variants: Sequence[Variant],
    label: Callable[[Variant], str] = peer_name,
) -> Row:
    """Of the variants with one label, the best counts."""
    stencil = SUITE[name]
    peers = []
    for variant in variants:
        try:
            peers.append(f"{label(variant)}={','.join(map(str, build(stencil, variant)))}")
        except Failure as failure:
            warn(f"{name}: {variant} cannot be built: {str(failure).splitlines()[-1]}")
    sizes = stencil.sizes(shape)
    # Comparing takes longer than timing, so a peer that has once been right on this input is not compared again.
    notes = {peer: cache_entry(f"{name}-right", (peer, stencil.example.source.read_text(), sizes)) for peer in peers}
    flags = ["--trust-peers"] if all(note.exists() for note in notes.values()) else []
    timings = bench(options, stencil.example, sizes, peers, *flags, rounds=ROUNDS)
    labels = [peer.partition("=")[0] for peer in peers]
    for peer, own in zip(peers, labels):
        if own in timings and labels.count(own) == 1:
            notes[peer].touch()
    rates = {version: stencil.points(shape) / timing.seconds for version, timing in timings.items()}
    del rates["original"]
    return Row(name, rates.pop("floe"), rates)


def memory_bandwidth(options: argparse.Namespace, folder: Path) -> float:
    run([*CC, *OPTIMISE, "-fopenmp", HERE / "bandwidth.c", "-o", folder / "bandwidth"])
    return float(run(["env", f"OMP_NUM_THREADS={options.threads}", folder / "bandwidth"]))


def rate_text(rate: float | None) -> str:
    return f"{rate / 1e9:#.3g}" if rate else "-"


def share_text(row: Row, options: argparse.Namespace, folder: Path) -> str:
    """A sweep must move each cell of each array once, as the copy does. Bandwidth drifts, so it is timed anew."""
    if row.stencil.group not in (Group.LOW_ORDER, Group.STARS):
        return ""
    bandwidth = memory_bandwidth(options, folder)
    return f"{row.floe * row.stencil.cell_bytes / bandwidth:.0%} of {bandwidth / 1e9:.0f}"


def summary(label: str, rows: Sequence[Row]) -> list[str]:
    leads = [row.lead for row in rows if row.lead]
    return [label, mean_ratio(leads), ratio_text(min(leads, default=None))]


def search_table(options: argparse.Namespace, name: str, columns: Sequence[str]) -> None:
    variants = [variant for variant in candidates(SUITE[name]) if peer_name(variant) in columns]
    row = measure(options, name, SUITE[name].shape, variants, lambda variant: repr(variant).replace("=", " "))
    ranking = sorted(row.peers.items(), key=lambda entry: -entry[1])
    print_table(name, [["variant", "Gpoints/s"], *([variant, rate_text(rate)] for variant, rate in ranking)])


def stencil_table(options: argparse.Namespace, folder: Path) -> None:
    columns = list(filter(is_installed, chosen(PEER_NAMES, options.peer)))
    if missing := [peer for peer in chosen(PEER_NAMES, options.peer) if peer not in columns]:
        warn(f"not installed: {', '.join(missing)}")
    names = chosen(SUITE, options.example)
    if options.search:
        for name in names:
            search_table(options, name, columns)
        return

    rows = []
    lines = [["example", "grid", *columns, "Floe", "Floe / best", "of copy's GB/s"]]
    for name in names:
        variants = [variant for variant in WINNERS[name] if peer_name(variant) in columns]
        row = measure(options, name, SUITE[name].shape, variants)
        rows.append(row)
        grid = " x ".join(map(str, row.stencil.shape))
        rates = map(rate_text, [*map(row.peers.get, columns), row.floe])
        lines.append([name, grid, *rates, ratio_text(row.lead), share_text(row, options, folder)])
    print_table(f"Gpoints/s on {options.threads} threads", lines)

    groups = {group.value: [row for row in rows if row.stencil.group == group] for group in Group}
    means = [summary(label, members) for label, members in {**groups, "all": rows}.items() if members]
    print_table("Floe / best peer", [["examples", "geometric mean", "worst"], *means])


def small_shape(stencil: Stencil, total_bytes: float, row: int | None = None) -> tuple[int, ...]:
    """A grid whose arrays take about that much. Its interior has odd extents, which no vector divides."""
    border = 2 * stencil.margin
    last = (row + border,) if row else ()
    free = stencil.rank - len(last)
    side = (total_bytes / stencil.cell_bytes / math.prod(last)) ** (1 / free)
    return (int(side) | 1,) * free + last


def small_table(options: argparse.Namespace, _: Path) -> None:
    cases = {"L2": (L2_BYTES, None), "L3": (L3_BYTES, None), f"rows of {NARROW_ROW}": (L2_BYTES, NARROW_ROW)}
    results: dict[str, list[Row]] = {case: [] for case in cases}
    lines = [["example", "grid", "OpenMP", "Floe", "Floe / OpenMP"]]
    for name in chosen(SUITE, options.example):
        for case, size in cases.items():
            shape = small_shape(SUITE[name], *size)
            row = measure(options, name, shape, openmp_candidates(SUITE[name]))
            results[case].append(row)
            rates = map(rate_text, (row.peers.get("OpenMP"), row.floe))
            lines.append([f"{name}, {case}", " x ".join(map(str, shape)), *rates, ratio_text(row.lead)])
    print_table(f"Gpoints/s on {options.threads} threads", lines)
    means = [summary(case, rows) for case, rows in results.items()]
    print_table("Floe / OpenMP", [["grids", "geometric mean", "worst"], *means])
