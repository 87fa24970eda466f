"""How to run Polly and Pluto, and how to prepare a source for a peer."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import OPTIMISE, run

POLLY = ("clang-22", *OPTIMISE, "-mllvm", "-polly", "-mllvm", "-polly-parallel")
POLLY_EAGER = ("-mllvm", "-polly-ignore-aliasing", "-mllvm", "-polly-process-unprofitable")
PLUTO_SECONDS = 300


def has_pluto() -> bool:
    return shutil.which("polycc") is not None


def with_restrict(source: str, signature: str) -> str:
    return source.replace(signature, re.sub(r"(\*|\w\[)(?!restrict)(?=\w)", r"\1restrict ", signature))


def with_scop_pragmas(source: str) -> str:
    """Pluto needs the pragmas, which go from the first loop to the end of the last function."""
    if "#pragma scop" in source:
        return source
    return re.sub(r"^([ \t]*for\b.*)^\}", r"#pragma scop\n\1#pragma endscop\n}", source, 1, re.MULTILINE | re.DOTALL)


def run_pluto(source: str, flags: Sequence[str], tile: Sequence[int] = ()) -> str:
    """The tiled and parallel C. `tile` has a size for each of Pluto's loops, outermost first."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input.c").write_text(with_scop_pragmas(source))
        if tile:
            (folder / "tile.sizes").write_text("".join(f"{size}\n" for size in tile))
        polycc = ["timeout", str(PLUTO_SECONDS), "polycc", "input.c", "--pet", "--tile", "--parallel"]
        run([*polycc, *flags, "-o", "output.c"], folder)
        return (folder / "output.c").read_text()
