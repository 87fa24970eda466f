"""The tables `blas` and `peers`: dense linear algebra against OpenBLAS, Polly and Pluto."""

import argparse
import os
from pathlib import Path

from common import ROOT, Example, Failure, bench, chosen, mean_ratio, print_table, run, warn
from compilers import POLLY, POLLY_EAGER, has_pluto, run_pluto

# No tile of the recipes, of Polly or of Pluto divides these.
BLAS_SIZES = ("m=1001,n=1003,p=997", "m=2003,n=1999,p=2001")
PEER_SIZES = {
    "gemm": "m=1001,n=1003,p=997",
    "convolution": "h=2003,w=1999,r=9",
    "syrk": "n=1201,m=1003",
    "lu": "n=1501",
    "mvt": "n=4001",
}

# A peer's time is that of its best variant. Polly drops some nests whose arrays it cannot tell apart, and its
# special case for matrix products runs on one thread. Pluto's unroll-and-jam often keeps gcc from vectorising.
POLLY_VARIANTS = (
    (),
    POLLY_EAGER,
    ("-mllvm", "-polly-pattern-matching-based-opts=false"),
)
PLUTO_VARIANTS = ((), ("--nounrolljam",))


def blas_table(options: argparse.Namespace, _: Path) -> None:
    # Either would keep OpenBLAS from choosing the kernels and blocks for this machine.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    rows = [["gemm", "OpenBLAS", "Floe", "Floe / OpenBLAS"]]
    for sizes in BLAS_SIZES:
        best = bench(options, Example("gemm"), sizes, [f"OpenBLAS={ROOT}/bench/openblas_gemm.c,-lopenblas"])
        if "OpenBLAS" not in best:
            raise Failure("OpenBLAS did not run; `scripts/setup bench` installs it")
        blas, floe = best["OpenBLAS"].gflops, best["floe"].gflops
        rows.append([sizes, f"{blas:.1f}", f"{floe:.1f}", f"{floe / blas:.0%}"])
    print_table(f"GFLOP/s on {options.threads} threads", rows)


def polly_peers(example: Example, folder: Path) -> list[str]:
    peers = []
    for index, flags in enumerate(POLLY_VARIANTS):
        stem = folder / f"{example.name}_polly{index}"
        command = [*POLLY, *flags, example.source]
        run([*command, "-c", "-o", stem.with_suffix(".o")])
        if "polly." in run([*command, "-S", "-emit-llvm", "-fno-discard-value-names", "-o", "-"]):
            peers.append(f"Polly={stem}.o")
    if not peers:
        warn(f"{example.name}: Polly leaves the loops alone, so its column is plain clang")
    return peers or [f"Polly={stem}.o"]


def pluto_peers(example: Example, folder: Path) -> list[str]:
    peers = []
    for index, flags in enumerate(PLUTO_VARIANTS):
        output = folder / f"{example.name}_pluto{index}.c"
        try:
            output.write_text(run_pluto(example.source.read_text(), flags))
            peers.append(f"Pluto={output}")
        except Failure as failure:
            warn(str(failure))
    return peers


def peer_table(options: argparse.Namespace, folder: Path) -> None:
    rivals = ["Polly", "Pluto"] if has_pluto() else ["Polly"]
    rows = [["example", "cc -O3", *rivals, "Floe", *(f"Floe / {rival}" for rival in rivals)]]
    ratios: dict[str, dict[str, float]] = {rival: {} for rival in rivals}
    for name in chosen(PEER_SIZES, options.example):
        example = Example(name)
        peers = polly_peers(example, folder) + (pluto_peers(example, folder) if "Pluto" in rivals else [])
        best = bench(options, example, PEER_SIZES[name], peers)
        for rival in ratios.keys() & best.keys():
            ratios[rival][name] = best[rival].seconds / best["floe"].seconds
        rates = [f"{best[column].gflops:.1f}" if column in best else "-" for column in ("original", *rivals, "floe")]
        leads = [f"{ratios[rival][name]:.2f}x" if rival in best else "-" for rival in rivals]
        rows.append([f"{name} ({PEER_SIZES[name]})", *rates, *leads])
    for label, left_out in (("geometric mean", ""), ("geometric mean without gemm", "gemm")):
        kept = [[ratio for name, ratio in ratios[rival].items() if name != left_out] for rival in rivals]
        rows.append([label, *[""] * (len(rivals) + 2), *map(mean_ratio, kept)])
    print_table(f"GFLOP/s on {options.threads} threads (cc -O3 on one)", rows)
