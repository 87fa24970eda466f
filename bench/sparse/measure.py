"""Checks and times versions on a matrix. Each has a process of its own, and they take turns."""

import math
import os
import signal
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import Failure, warn
from sparse.matrices import Matrix
from sparse.versions import FLOE, MKL, Version

INSPECTIONS = 3


@dataclass(frozen=True)
class Method:
    serial: Version  # Its result is the right one.
    tolerance: float
    threads: int
    rounds: int
    folder: Path


@dataclass
class Result:
    version: Version
    inspector_seconds: float
    format: str
    steps: int
    seconds: float = math.inf


@dataclass(frozen=True)
class Driver:
    process: subprocess.Popen[str]

    def ask(self, *words: str) -> list[str]:
        """Runs the process only until it has answered, so that its idle threads cannot spin in another's turn."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            os.write(self.process.stdin.fileno(), f"{' '.join(words)}\n".encode())
            lines = [self.process.stdout.readline() for _ in words]
        except BrokenPipeError:
            lines = [""]
        if not lines[-1]:
            raise Failure(f"its driver ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return [line.strip() for line in lines]

    def inspector_seconds(self, repeats: int = INSPECTIONS) -> float:
        return statistics.median(map(float, self.ask(*["inspect"] * repeats)))


def environment(version: Version, threads: int) -> dict[str, str]:
    # The caller's settings would make MKL other than as installed, or reach only one OpenMP runtime.
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MKL_", "KMP_", "GOMP_"))}
    placement = {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
    return {**kept, **placement, **version.environment}


@contextmanager
def started(method: Method, version: Version, matrix: Matrix) -> Iterator[Driver]:
    command = [version.program, matrix.path, method.folder / "result"]
    variables = environment(version, method.threads)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables) as process:
        try:
            yield Driver(process)
        finally:
            process.kill()


def prepare(method: Method, version: Version, driver: Driver) -> Result:
    """Inspects, and checks the executor's result. Only the inspectors that a table shows are repeated."""
    inspector_seconds = driver.inspector_seconds(INSPECTIONS if version.name in (FLOE, MKL) else 1)
    error, chosen_format, steps = driver.ask("compare", "format", "steps")
    if float(error) > method.tolerance:
        raise Failure(f"its result differs from the serial loop's by {error}")
    return Result(version, inspector_seconds, chosen_format, int(steps))


def start_checked(
    method: Method, versions: Sequence[Version], matrix: Matrix, stack: ExitStack
) -> list[tuple[Driver, Result]]:
    """The versions that are right. Their processes last as long as `stack`."""
    with started(method, method.serial, matrix) as serial:
        serial.ask("save")
    right = []
    for version in versions:
        driver = stack.enter_context(started(method, version, matrix))
        try:
            right.append((driver, prepare(method, version, driver)))
        except Failure as failure:
            warn(f"{matrix.name}: {version.name}: {failure}")
    return right


def measure(method: Method, versions: Sequence[Version], matrix: Matrix) -> dict[str, Result]:
    """The best result for each column that has one."""
    with ExitStack() as stack:
        right = start_checked(method, versions, matrix, stack)
        for driver, result in right * method.rounds:
            result.seconds = min(result.seconds, float(driver.ask("time")[0]))
    slowest_first = sorted((result for _, result in right), key=lambda result: -result.seconds)
    return {column: result for result in slowest_first for column in result.version.columns}


def measure_inspector(method: Method, version: Version, matrices: Sequence[Matrix]) -> list[Result] | None:
    """Here the matrices take turns. None if the version is wrong on one."""
    with ExitStack() as stack:
        right = [entry for matrix in matrices for entry in start_checked(method, [version], matrix, stack)]
        for driver, result in right * (method.rounds - 1):
            result.inspector_seconds = min(result.inspector_seconds, driver.inspector_seconds())
    return [result for _, result in right] if len(right) == len(matrices) else None
