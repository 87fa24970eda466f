"""Builds each peer's variants as object files that define the example's function, and keeps them in build/."""

import pickle
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from common import CC, OPTIMISE, Word, run
from compilers import POLLY, POLLY_EAGER, has_pluto, run_pluto, with_restrict
from stencils.stencil import Stencil
from stencils.suite import SUITE
from stencils.variants import Devito, Halide, OpenMP, Pluto, Polly, Variant
from store import cached, package_version, run_in_venv

HERE = Path(__file__).parent
PEER_NAMES = [kind.__name__ for kind in get_args(Variant)]
COMPILER_SECONDS = 300


def is_installed(peer: str) -> bool:
    if peer in ("Halide", "Devito"):
        return bool(package_version(peer))
    return {"Pluto": has_pluto(), "Polly": shutil.which(POLLY[0]) is not None}.get(peer, True)


def compile_text(stencil: Stencil, text: str, command: Sequence[Word]) -> Path:
    def make(folder: Path) -> None:
        (folder / "peer.c").write_text(text)
        run(["timeout", str(COMPILER_SECONDS), *command, *stencil.example.macros, "-w", "-c", "peer.c"], folder)

    return cached(stencil.example.name, (text, command, stencil.example.macros), make) / "peer.o"


def compile_with_openmp(stencil: Stencil, text: str, *flags: str) -> Path:
    return compile_text(stencil, text, [*CC, *OPTIMISE, "-fopenmp", *flags])


def source_for(stencil: Stencil, peer: str) -> str:
    """The example with `restrict` on its arrays, unless the peer needs it to be written another way."""
    rewritten = HERE / "rewritten" / f"{stencil.example.name}_{peer}.c"
    if rewritten.exists():
        return rewritten.read_text()
    return with_restrict(stencil.example.source.read_text(), stencil.signature)


def with_pragmas(stencil: Stencil, source: str, variant: OpenMP) -> str:
    """Space loops are those that an extent bounds. Loops over offsets have a radius or a number instead."""
    lines = []
    for line in source.splitlines():
        if condition := re.match(r"\s*for \([^;]*;([^;]*);", line):
            words = re.findall(r"\w+", condition[1])
            if stencil.extents[0] in words:
                lines.append("#pragma omp parallel for")
            elif stencil.extents[-1] in words and variant.simd:
                lines.append("#pragma omp simd")
            elif variant.unroll and not set(words) & set(stencil.names_of("int")):
                lines.append("#pragma GCC unroll 16")
        lines.append(line)
    return "\n".join(lines) + "\n"


def build_openmp(stencil: Stencil, variant: OpenMP) -> list[Word]:
    source = source_for(stencil, "openmp")
    return [compile_with_openmp(stencil, source if "#pragma omp" in source else with_pragmas(stencil, source, variant))]


def build_polly(stencil: Stencil, variant: Polly) -> list[Word]:
    flags = [*POLLY_EAGER] if variant.eager else []
    if variant.tile is not None:
        sizes = ",".join(map(str, variant.tile))
        flags += ["-mllvm", f"-polly-tile-sizes={sizes}" if sizes else "-polly-tiling=false"]
    return [compile_text(stencil, source_for(stencil, "polly"), [*POLLY, *flags])]


def build_pluto(stencil: Stencil, variant: Pluto) -> list[Word]:
    # Its unroll-and-jam keeps gcc from vectorising, and makes it take minutes.
    flags = ["--nounrolljam", "--diamond-tile" if variant.diamond else "--nodiamond-tile"]
    source = "".join(f"#define {macro[2:].replace('=', ' ')}\n" for macro in stencil.example.macros)
    # Pluto loses what a region declares, so its region starts at the first loop.
    source += re.sub(r"#pragma (end)?scop\n", "", source_for(stencil, "pluto"))
    folder = cached(
        f"{stencil.example.name}-pluto",
        (source, flags, variant.tile),
        lambda folder: (folder / "peer.c").write_text(run_pluto(source, flags, variant.tile)),
    )
    # Pluto spells the pragma as Intel's compiler does.
    text = re.sub(r"#pragma ivdep\s*(#pragma vector always)?", "#pragma GCC ivdep", (folder / "peer.c").read_text())
    return [compile_with_openmp(stencil, text)]


def run_generator(peer: str, *arguments: Word) -> None:
    run_in_venv(f"stencils.{peer.lower()}_peer", *arguments)


def generate(peer: str, stencil: Stencil, variant: Variant | None) -> Path:
    """The folder that the peer's generator has written peer.c into."""

    def make(folder: Path) -> None:
        name = next(name for name, other in SUITE.items() if other is stencil)
        (folder / "request").write_bytes(pickle.dumps((name, variant)))
        run_generator(peer, folder)

    modules = [(HERE / f"{module}.py").read_text() for module in (f"{peer.lower()}_peer", "formulas", "wrapper")]
    key = (modules, package_version(peer), stencil.signature, stencil.example, stencil.sizes(stencil.shape), variant)
    return cached(f"{stencil.example.name}-{peer.lower()}", key, make)


def read_request(folder: Path) -> tuple[Stencil, Any, Path]:
    """What `generate` asks of the generator."""
    name, variant = pickle.loads((folder / "request").read_bytes())
    return SUITE[name], variant, folder


def build_halide(stencil: Stencil, variant: Halide) -> list[Word]:
    version = package_version("Halide")
    runtime = cached("halide", version, lambda to: run_generator("Halide", "runtime", to / "runtime.o"))
    folder = generate("Halide", stencil, variant)
    wrapper = compile_with_openmp(stencil, (folder / "peer.c").read_text(), f"-I{folder}")
    return [wrapper, *sorted(folder.glob("*.o")), runtime / "runtime.o", "-ldl", "-lpthread"]


def build_devito(stencil: Stencil, variant: Devito) -> list[Word]:
    blocks = [f"-DBLOCK{k}={size}" for k, size in enumerate(variant.block)]
    text = (generate("Devito", stencil, None) / "peer.c").read_text()
    return [compile_with_openmp(stencil, text, "-ffast-math", *blocks)]


BUILDERS: dict[type, Callable[[Stencil, Any], list[Word]]] = {
    OpenMP: build_openmp,
    Polly: build_polly,
    Pluto: build_pluto,
    Halide: build_halide,
    Devito: build_devito,
}


def build(stencil: Stencil, variant: Variant) -> list[Word]:
    """What to link. Raises Failure if the peer cannot compile the stencil."""
    return BUILDERS[type(variant)](stencil, variant)
