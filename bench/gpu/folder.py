"""Writes the folder of the portable GPU suite."""

import itertools
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import EXAMPLES, Failure, run, warn
from gpu.calls import call_source
from gpu.table import COPY, MOST_COMBINATIONS, PROBLEMS, VARIANTS, Problem

FIXED_FILES = Path(__file__).with_name("suite")
CUDA_EXAMPLES = EXAMPLES / "cuda"
INDEX = "problems.mk"


@dataclass(frozen=True)
class Variant:
    recipe: Path
    settings: Sequence[str]

    @property
    def path(self) -> str:
        """In the suite's folder, without a suffix. Make cannot have = in a name."""
        example = self.recipe.parent.name
        words = [example, *({self.recipe.stem} - {example} or ([] if self.settings else ["default"])), *self.settings]
        return f"{example}/{'.'.join(words).replace('=', '-')}"


def source_of(example: Path) -> Path:
    return example / f"{example.name}.c"


def settings_in(recipe: Path) -> list[Sequence[str]]:
    lists = dict(re.findall(r'param\(\s*"(\w+)",\s*{([^{}]*)}', recipe.read_text()))
    choices = [[f"{name}={value}" for value in re.findall(r"[\w.-]+", values)] for name, values in lists.items()]
    combinations = list(itertools.product(*choices))
    most_changes = len(choices) if len(combinations) <= MOST_COMBINATIONS else 1
    return [settings for settings in combinations if len(set(settings) - set(combinations[0])) <= most_changes]


def variants_of(example: Path) -> list[Variant]:
    variants = []
    for recipe in sorted(example.glob("*.lua")):
        listed = [settings.split() for settings in VARIANTS.get(f"{example.name}/{recipe.name}", [])]
        variants += [Variant(recipe, settings) for settings in listed or settings_in(recipe)]
    return variants


def chosen_examples(only: Sequence[str]) -> dict[str, list[Path]]:
    """For each problem that has any."""
    known = {path: name for name, problem in PROBLEMS.items() for path in sorted(CUDA_EXAMPLES.glob(problem.examples))}
    names = {*known.values(), *(path.name for path in known)}
    if unknown := set(only) - names:
        raise Failure(f"no example is called {', '.join(sorted(unknown))}; choose from {', '.join(sorted(names))}")
    if not only and (missing := [path.name for path in CUDA_EXAMPLES.glob("*/") if path not in known]):
        raise Failure(f"bench/gpu/table.py has no sizes for {', '.join(missing)}")
    chosen: dict[str, list[Path]] = {}
    for path, name in known.items():
        if not only or name in only or path.name in only:
            chosen.setdefault(name, []).append(path)
    return chosen


def write_example(example: Path, problem: Problem, folder: Path) -> None:
    own = folder / example.name
    own.mkdir(exist_ok=True)
    shutil.copyfile(source_of(example), own / "reference.c")
    (own / "call.c").write_text(call_source(source_of(example), problem))


def write_variant(variant: Variant, floe: Path, folder: Path) -> bool:
    """A variant that Floe refuses has no source, and the suite reports it as not built."""
    output = folder / f"{variant.path}.c"
    for stale in (output, output.with_suffix(".cu")):
        stale.unlink(missing_ok=True)
    settings = [word for setting in variant.settings for word in ("--set", setting)]
    try:
        run([floe, "compile", source_of(variant.recipe.parent), variant.recipe, *settings, "-o", output])
    except Failure as failure:
        warn(str(failure))
        return False
    return True


def index_entry(name: str, problem: Problem, example: str, variants: Sequence[Variant]) -> str:
    modes = {"check": problem.checked, "both": problem.checked_and_timed, "time": problem.timed}
    values = {
        "reference": [f"{example}/reference"],
        "measure": [problem.measure.unit, str(problem.measure.bytes_each)],
        "peers": problem.peers,
        "variants": [variant.path for variant in variants],
        "cases": [f"{mode}@{size}" for mode, sizes in modes.items() for size in sizes],
        "tiny": [f"both@{size}" for size in problem.tiny],
    }
    return f"PROBLEMS += {name}\n" + "".join(f"{name}.{key} := {' '.join(words)}\n" for key, words in values.items())


def write_suite(folder: Path, floe: Path, only: Sequence[str]) -> None:
    chosen = chosen_examples(only)
    if folder.exists() and any(folder.iterdir()) and not (folder / INDEX).exists():
        raise Failure(f"{folder} is neither empty nor a GPU suite")
    shutil.copytree(FIXED_FILES, folder, dirs_exist_ok=True)
    (folder / INDEX).touch()
    (folder / "copy/call.c").write_text(call_source(source_of(FIXED_FILES / "copy"), COPY))
    (folder / "copy/copy.c").replace(folder / "copy/reference.c")
    index = [index_entry("copy", COPY, "copy", [])]
    variants: list[Variant] = []
    for name, examples in chosen.items():
        for example in examples:
            write_example(example, PROBLEMS[name], folder)
        own = [variant for example in examples for variant in variants_of(example)]
        index.append(index_entry(name, PROBLEMS[name], examples[0].name, own))
        variants += own
    (folder / INDEX).write_text("\n".join(index))
    with ThreadPoolExecutor() as pool:
        written = list(pool.map(lambda variant: write_variant(variant, floe, folder), variants))
    if not all(written):
        raise Failure(f"Floe refused {written.count(False)} of {len(written)} variants; the others are in {folder}")
