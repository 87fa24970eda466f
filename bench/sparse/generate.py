"""Writes the matrix that matrices.py asks for, as the driver reads it. Runs in the peers' environment."""

import json
import pickle
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import mmread
from scipy.sparse import csr_array, diags_array, kron, kronsum, tril

from sparse.matrices import Form, Generated, Pattern, Source

RANDOM = np.random.default_rng(1)


def line(points: int) -> csr_array:
    return diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(points, points), format="csr")


def star(rank: int, nonzeros: float) -> csr_array:
    # An odd side, so that no vector divides it.
    side = round((nonzeros / (2 * rank + 1)) ** (1 / rank)) | 1
    return reduce(kronsum, [line(side)] * rank)


def box(nonzeros: float) -> csr_array:
    side = round((nonzeros ** (1 / 3) + 2) / 3)
    return reduce(lambda left, right: kron(left, right, format="coo"), [line(side)] * 3)


def blocks(nonzeros: float) -> csr_array:
    """As from hexahedral elements with three unknowns at each node."""
    return kron(box(nonzeros / 9), np.ones((3, 3)))


def from_coordinates(size: int, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=(size, size))


def power_law(nonzeros: int) -> csr_array:
    """A Chung-Lu graph of mean degree 16, in which the vertex of rank k weighs (k + 10)^(-3/4)."""
    size, offset = nonzeros // 16, 10
    ranks = RANDOM.uniform(offset**0.25, (size + offset) ** 0.25, (2, nonzeros)) ** 4 - offset
    rows, columns = RANDOM.permutation(size).astype(np.int32)[ranks.astype(np.int32) % size]
    return from_coordinates(size, rows, columns)


def short_rows(nonzeros: int) -> csr_array:
    """1 to 8 entries a row. One in 20 lies anywhere, and the others within some thousands of the diagonal."""
    size = round(nonzeros / 4.5)
    rows = np.repeat(np.arange(size), RANDOM.integers(1, 8, size, endpoint=True))
    columns = rows + RANDOM.normal(0, 1500, len(rows)).astype(int)
    is_far = RANDOM.random(len(rows)) < 0.05
    columns[is_far] = RANDOM.integers(size, size=is_far.sum())
    return from_coordinates(size, rows, columns % size)


PATTERNS: dict[Pattern, Callable[[int], csr_array]] = {
    Pattern.STAR_2D: lambda nonzeros: star(2, nonzeros),
    Pattern.STAR_3D: lambda nonzeros: star(3, nonzeros),
    Pattern.BOX_3D: box,
    Pattern.BLOCKS: blocks,
    Pattern.POWER_LAW: power_law,
    Pattern.SHORT_ROWS: short_rows,
}


def canonical(matrix: csr_array) -> csr_array:
    """With sorted columns and no duplicates."""
    matrix = csr_array(matrix, dtype=np.float64)
    matrix.sum_duplicates()
    return matrix


def generate(source: Generated) -> csr_array:
    matrix = canonical(PATTERNS[source.family.pattern](source.nonzeros))
    if source.family.is_constant:
        matrix.data[:] = -1
        matrix.setdiag(np.diff(matrix.indptr).max() - 1)
    else:
        matrix.data = RANDOM.uniform(-1.5, -0.5, matrix.nnz)
    return matrix


def read_market(path: Path) -> csr_array:
    matrix = mmread(path, spmatrix=False)
    if np.iscomplexobj(matrix):
        raise ValueError("its values are complex")
    return canonical(matrix)


def lower_triangle(matrix: csr_array) -> csr_array:
    """Its dominant diagonal keeps the solution from overflowing."""
    size = min(matrix.shape)
    below = tril(matrix[:size, :size], -1, format="csr")
    return canonical(below + diags_array(abs(below).sum(axis=1) + 1))


def positive_definite(matrix: csr_array) -> csr_array:
    """The diagonal is barely dominant, so that conjugate gradients take hundreds of steps."""
    below = tril(matrix, -1, format="csr")
    both = below + below.T
    return canonical(both + diags_array(abs(both).sum(axis=1) * 1.001))


def make(source: Source, form: Form) -> csr_array:
    matrix = read_market(source) if isinstance(source, Path) else generate(source)
    if form == Form.LOWER:
        return lower_triangle(matrix)
    # A constant stencil is positive definite as it is.
    if form == Form.POSITIVE_DEFINITE and not (isinstance(source, Generated) and source.family.is_constant):
        return positive_definite(matrix)
    return matrix


def natural_block(matrix: csr_array) -> int:
    """The largest side of blocks that add at most a fifth of zeros, judging by the first rows."""
    for side in range(8, 1, -1):
        if all(extent % side == 0 for extent in matrix.shape):
            sample = matrix[: 1000 * side]
            if sample.tobsr((side, side)).nnz <= 1.2 * sample.nnz:
                return side
    return 1


def write(matrix: csr_array, folder: Path) -> None:
    with (folder / "csr").open("wb") as file:
        for integers in ([*matrix.shape, matrix.nnz], matrix.indptr, matrix.indices):
            np.asarray(integers, dtype=np.int32).tofile(file)
        matrix.data.tofile(file)
    (folder / "facts").write_text(json.dumps({"nonzeros": int(matrix.nnz), "block": natural_block(matrix)}))


def main(folder: Path) -> None:
    source, form = pickle.loads((folder / "request").read_bytes())
    try:
        write(make(source, form), folder)
    except ValueError as error:
        sys.exit(f"{source}: {error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
