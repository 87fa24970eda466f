"""What stays between runs: the peers' Python environment, and a cache of what took long to make."""

import hashlib
import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

from common import CC, OPTIMISE, ROOT, Word, run

CACHE = ROOT / "build/peers"
VENV = Path(os.environ.get("FLOE_PEERS_VENV", ROOT / "build/peers-venv")).absolute()


def package_version(package: str) -> str:
    return "".join(path.name for path in VENV.glob(f"lib/*/site-packages/{package.lower()}-*.dist-info"))


@cache
def toolchain() -> str:
    """The C compiler's version and what `native` means to it."""
    return run([*CC, *OPTIMISE, "-dM", "-E", "-x", "c", os.devnull])


def cache_entry(label: str, key: object) -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    return CACHE / f"{label}-{hashlib.sha256(repr((key, toolchain())).encode()).hexdigest()[:12]}"


def cached(label: str, key: object, make: Callable[[Path], object]) -> Path:
    """A folder that `make` has filled, now or in an earlier run with the same key."""
    folder = cache_entry(label, key)
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        make(folder)
        (folder / "done").touch()
    return folder


def run_in_venv(module: str, *arguments: Word) -> str:
    return run([VENV / "bin/python", "-m", module, *arguments], ROOT / "bench")
