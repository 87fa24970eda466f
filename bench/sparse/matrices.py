"""The rows of the sparse tables. generate.py makes their files, which stay in the cache."""

import hashlib
import json
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from common import Failure
from store import cached, package_version, run_in_venv

SMALL, MEDIUM, LARGE = 200_000, 2_000_000, 20_000_000


class Pattern(Enum):
    STAR_2D = "2D 5-point"
    STAR_3D = "3D 7-point"
    BOX_3D = "3D 27-point"
    BLOCKS = "3x3 blocks"
    POWER_LAW = "power law"
    SHORT_ROWS = "short rows"


class Form(Enum):
    GENERAL = auto()
    LOWER = auto()
    POSITIVE_DEFINITE = auto()


@dataclass(frozen=True)
class Family:
    pattern: Pattern
    is_constant: bool = False

    @property
    def name(self) -> str:
        if self.pattern not in GRIDS:
            return self.pattern.value
        return f"{self.pattern.value} {'constant' if self.is_constant else 'random'}"


@dataclass(frozen=True)
class Generated:
    family: Family
    nonzeros: int  # Roughly, and before a triangle is cut out.

    @property
    def name(self) -> str:
        return f"{self.family.name}, {self.nonzeros / 1e6:g}M"


Source = Generated | Path


@dataclass(frozen=True)
class Matrix:
    name: str
    path: Path
    nonzeros: int
    block: int  # The side of its dense blocks, or 1.


GRIDS = (Pattern.STAR_2D, Pattern.STAR_3D, Pattern.BOX_3D)
FAMILIES = [
    *(Family(pattern, is_constant) for pattern in GRIDS for is_constant in (False, True)),
    *(Family(pattern) for pattern in Pattern if pattern not in GRIDS),
]


def generated(families: Sequence[Family], sizes: Iterable[int] = (SMALL, LARGE)) -> list[Source]:
    return [Generated(family, size) for size in sizes for family in families]


def market_files(paths: Iterable[Path]) -> list[Source]:
    files: list[Source] = []
    for path in paths:
        found = sorted(path.glob("*.mtx")) if path.is_dir() else [path]
        if not found or not path.exists():
            raise Failure(f"there is no .mtx file at {path}")
        files += [file.absolute() for file in found]
    return files


def is_wanted(source: Source, filters: Sequence[str] | None) -> bool:
    return not filters or any(all(word in source.name for word in words.split()) for words in filters)


def load(source: Source, form: Form) -> Matrix:
    def make(folder: Path) -> None:
        if not package_version("scipy"):
            raise Failure("the sparse tables need SciPy; `scripts/setup bench` installs it")
        (folder / "request").write_bytes(pickle.dumps((source, form)))
        run_in_venv("sparse.generate", folder)

    content = hashlib.sha256(source.read_bytes()).hexdigest() if isinstance(source, Path) else source
    folder = cached("matrix", (content, form, Path(__file__).with_name("generate.py").read_text()), make)
    return Matrix(source.name, folder / "csr", **json.loads((folder / "facts").read_text()))
