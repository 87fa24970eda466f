"""Builds a driver for each version of a kernel: the serial loop, OpenMP, MKL and Floe."""

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from common import CC, OPTIMISE, Example, Failure, Word, chosen, run, warn
from compilers import with_restrict
from store import VENV, cached, package_version, toolchain

DRIVER = Path(__file__).with_name("driver")
SERIAL, OPENMP, MKL, MKL_BEST, FLOE = "serial", "OpenMP", "MKL", "MKL-best", "Floe"
MKL_PEERS = (MKL, MKL_BEST)
SCHEDULES = ("static", "dynamic, 512")
# The values of MKL_ENABLE_INSTRUCTIONS, with the macro that shows that this processor runs them.
MKL_INSTRUCTIONS = {"SSE4_2": "__SSE4_2__", "AVX2": "__AVX2__", "AVX512": "__AVX512F__"}


@dataclass(frozen=True)
class Version:
    name: str
    columns: tuple[str, ...]  # A column shows the best of its versions.
    program: Path
    environment: Mapping[str, str] = field(default_factory=dict)


def build(kernel: str, adapter: str, files: Mapping[str, str], flags: Sequence[Word] = ()) -> Path:
    """The driver, with one of its adapters and with `files`, which maps names to texts."""

    def make(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        sources: list[Word] = [DRIVER / name for name in ("main.c", "problem.c", adapter)]
        sources += [name for name in files if name.endswith(".c")]
        macros = [f"-DKERNEL={kernel}", f"-D{kernel.upper()}"]
        run([*CC, "-std=gnu23", *OPTIMISE, *macros, *sources, *flags, "-lm", "-o", "driver"], folder)

    own_texts = [path.read_text() for path in sorted(DRIVER.glob("*.[ch]"))]
    return cached(kernel, (own_texts, adapter, files, flags), make) / "driver"


def serial_version(kernel: str) -> Version:
    return Version(SERIAL, (SERIAL,), build(kernel, "call.c", {"serial.c": Example(kernel).source.read_text()}))


def with_pragmas(source: str, schedule: str) -> str:
    """Each loop over rows becomes parallel. It reduces the scalars that it adds to and does not declare."""

    def parallel(loop: re.Match[str]) -> str:
        sums = set(re.findall(r"(\w+) \+=", loop[0])) - set(re.findall(r"double (\w+)", loop[0]))
        reductions = "".join(f" reduction(+ : {name})" for name in sorted(sums))
        return f"#pragma omp parallel for schedule({schedule}){reductions}\n{loop[0]}"

    text, count = re.subn(r"^( +)for \(int i = 0; i < n;.*\n(\1 .*\n)*", parallel, source, flags=re.MULTILINE)
    if count == 0:
        raise Failure("the OpenMP version needs the example's loops over rows to start `for (int i = 0; i < n;`")
    return text


def openmp_version(kernel: str, schedule: str = SCHEDULES[0]) -> Version:
    source = Example(kernel).source.read_text()
    signature = source[source.index(f"{kernel}(") :].partition("{")[0]
    text = with_pragmas(with_restrict(source, signature), schedule)
    return Version(f"{OPENMP} ({schedule})", (OPENMP,), build(kernel, "call.c", {"openmp.c": text}, ["-fopenmp"]))


def floe_version(options: argparse.Namespace, kernel: str, folder: Path, adapter: str = "plan.c") -> Version:
    example = Example(kernel)
    output, header = folder / f"{kernel}.c", folder / f"{kernel}_plan.h"
    run([options.floe, "compile", example.source, options.recipe or example.recipe, "-o", output])
    files = {path.name: path.read_text() for path in (output, header) if path.exists()}
    flags = ["-fopenmp", "-iquote", ".", f'-DPLAN_HEADER="{header.name}"']
    return Version(FLOE, (FLOE,), build(kernel, adapter, files, flags))


def mkl_columns(options: argparse.Namespace, offered: Sequence[str]) -> list[str]:
    columns = chosen(offered, options.peer)
    if columns and not package_version("mkl_devel"):
        warn("not installed: MKL")
        return []
    return columns


def mkl_version(kernel: str, *macros: str) -> Version:
    """Without -fopenmp: a second runtime would bind the main thread, and MKL's would then see one core."""
    library = max(VENV.glob("lib/libmkl_rt.so*"))
    program = build(kernel, "mkl.c", {}, [*macros, f"-I{VENV}/include", library])
    columns = (MKL_BEST,) if macros else MKL_PEERS
    return Version(" ".join([MKL, *macros]), columns, program, {"LD_LIBRARY_PATH": str(library.parent)})


def mkl_settings(kernel: str, block: int) -> list[Version]:
    """What a user could try beyond MKL as installed."""
    usual = mkl_version(kernel)
    versions = [mkl_version(kernel, "-DNO_HINT")]
    for name, macro in MKL_INSTRUCTIONS.items():
        if macro in toolchain():
            environment = {**usual.environment, "MKL_ENABLE_INSTRUCTIONS": name}
            versions.append(replace(usual, name=f"{MKL} {name}", columns=(MKL_BEST,), environment=environment))
    if block > 1:
        versions += [mkl_version(kernel, f"-DBLOCK={block}", *hint) for hint in ((), ("-DNO_HINT",))]
    return versions
