"""What each example computes, in a form that both Halide and Devito can be given.

`floe bench` compares every peer with the example's C, so a mistake here shows as a peer that fails.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Protocol

Expr = Any  # Of Halide or of Devito.
Margins = tuple[tuple[int, int], ...]  # The cells left out at both ends of each dimension, outermost first.


class Point(Protocol):
    """The values that a formula can use at one point of the grid."""

    def __call__(self, name: str, *offsets: Expr) -> Expr:
        """A field's value at these offsets from the point; with none, at the point."""

    def entry(self, table: str, *subscripts: Expr) -> Expr: ...

    def scalar(self, name: str) -> Expr: ...

    def real(self, value: float) -> Expr: ...

    def whole_distance(self, a: Expr, b: Expr, limit: int) -> Expr:
        """|a - b| as an integer, which is known to be at most `limit`."""

    def if_colour(self, colour: int, then: Expr, otherwise: Expr) -> Expr:
        """`then` where the sum of the point's coordinates has this parity."""

    def sums(self, radius: int, terms: Callable[..., Sequence[Expr]]) -> Sequence[Expr]:
        """The sum of each of the terms over all offsets in a cube."""


@dataclass(frozen=True)
class Update:
    """One sweep, which assigns to a field."""

    target: str
    margins: Margins
    formula: Callable[[Point], Expr]


@dataclass(frozen=True)
class Formulas:
    updates: Sequence[Update]  # A field is a parameter, a time level of one (`u[2]`), or local.
    period: int = 1  # How many steps of the time loop the updates make.
    tables: dict[str, tuple[int, ...]] = field(default_factory=dict)  # Their shapes.
    is_clamped: bool = False


def inside(radius: int, rank: int) -> Margins:
    return ((radius, radius),) * rank


def cube(radius: int, rank: int) -> list[tuple[int, ...]]:
    return list(product(range(-radius, radius + 1), repeat=rank))


def along(axis: int, distance: int, rank: int = 3) -> tuple[int, ...]:
    return tuple(distance if k == axis else 0 for k in range(rank))


def add(terms: Sequence[Expr]) -> Expr:
    return sum(terms[1:], terms[0])


def ring(at: Point, name: str, distance: int = 1, rank: int = 3) -> Expr:
    """The sum of the neighbours at this distance along the axes."""
    return add([at(name, *along(axis, sign * distance, rank)) for axis in range(rank) for sign in (-1, 1)])


def difference(at: Point, name: str, axis: int) -> Expr:
    return at(name, *along(axis, 1)) - at(name, *along(axis, -1))


def sweep(radius: int, rank: int, formula: Callable[[Point], Expr], **tables: tuple[int, ...]) -> Formulas:
    return Formulas([Update("out", inside(radius, rank), formula)], tables=tables)


def there_and_back(rank: int, formula: Callable[[Point, str], Expr]) -> Formulas:
    margins = inside(1, rank)
    return Formulas(
        [Update("b", margins, lambda at: formula(at, "a")), Update("a", margins, lambda at: formula(at, "b"))]
    )


def box(radius: int, rank: int, orbit: Callable[..., tuple[int, ...]]) -> Formulas:
    """`orbit` gives the subscripts of an offset's weight. Cells that share one are added first."""
    orbits: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
    for offsets in cube(radius, rank):
        orbits.setdefault(orbit(*offsets), []).append(offsets)

    def formula(at: Point) -> Expr:
        return add([at.entry("w", *key) * add([at("in", *cell) for cell in cells]) for key, cells in orbits.items()])

    return sweep(radius, rank, formula, w=tuple(1 + max(subscripts) for subscripts in zip(*orbits)))


def squared_distance(*offsets: int) -> tuple[int, ...]:
    return (sum(offset**2 for offset in offsets),)


def sorted_distances(*offsets: int) -> tuple[int, ...]:
    return tuple(sorted(map(abs, offsets)))


def star_sum(at: Point, weights: Sequence[Expr]) -> Expr:
    return add([weight * (ring(at, "in", r) if r else at("in")) for r, weight in enumerate(weights)])


def star(radius: int) -> Formulas:
    return sweep(radius, 3, lambda at: star_sum(at, [at.entry("w", r) for r in range(radius + 1)]), w=(radius + 1,))


def star31() -> Formulas:
    weights = (-3 * 5269 / 1800, 5 / 3, -5 / 21, 5 / 126, -5 / 1008, 1 / 3150)
    return sweep(5, 3, lambda at: star_sum(at, [at.real(weight) for weight in weights]))


def jacobi2d() -> Formulas:
    return there_and_back(2, lambda at, u: at.real(0.2) * (at(u) + ring(at, u, rank=2)))


def jacobi3d() -> Formulas:
    return there_and_back(3, lambda at, u: at.real(0.4) * at(u) + at.real(0.1) * ring(at, u))


def seidel() -> Formulas:
    return Formulas([Update("u", inside(1, 2), lambda at: at.real(0.25) * ring(at, "u", rank=2))])


def wave() -> Formulas:
    def step(t: int) -> Update:
        past, now, following = (f"u[{(t + level) % 3}]" for level in range(3))

        def formula(at: Point) -> Expr:
            factor = at.real(0.25) * at("speed") * at("speed")
            return 2 * at(now) - at(past) + factor * (ring(at, now) - 6 * at(now))

        return Update(following, inside(1, 3), formula)

    return Formulas([step(t) for t in range(3)], period=3)


def fdtd() -> Formulas:
    def curl(at: Point) -> Expr:
        return (at("hy") - at("hy", -1, 0)) - (at("hx") - at("hx", 0, -1))

    return Formulas(
        [
            Update("hx", ((0, 0), (0, 1)), lambda at: at("hx") - at.real(0.5) * (at("ez", 0, 1) - at("ez"))),
            Update("hy", ((0, 1), (0, 0)), lambda at: at("hy") + at.real(0.5) * (at("ez", 1, 0) - at("ez"))),
            Update("ez", inside(1, 2), lambda at: at("ez") + at.real(0.5) * curl(at)),
        ]
    )


def laplacian() -> Formulas:
    return sweep(1, 3, lambda at: at.scalar("scale") * (ring(at, "u") - 6 * at("u")))


def divergence() -> Formulas:
    return sweep(1, 3, lambda at: at.scalar("scale") * add([difference(at, f"v{c}", k) for k, c in enumerate("zyx")]))


def gradient() -> Formulas:
    def component(axis: int) -> Update:
        return Update(f"g{'zyx'[axis]}", inside(1, 3), lambda at: at.scalar("scale") * difference(at, "u", axis))

    return Formulas([component(axis) for axis in range(3)])


def bilateral(radius: int) -> Formulas:
    def formula(at: Point) -> Expr:
        def terms(*offsets: Expr) -> Sequence[Expr]:
            level = at("in", *offsets)
            closeness = at.entry("closeness", *(offset + radius for offset in offsets))
            weight = closeness * at.entry("likeness", at.whole_distance(level, at("in"), 255))
            return weight * level, weight

        total, weights = at.sums(radius, terms)
        return total / weights

    return sweep(radius, 3, formula, closeness=(2 * radius + 1,) * 3, likeness=(256,))


def filter3x3() -> Formulas:
    def formula(at: Point) -> Expr:
        return add([at.entry("mask", dy + 1, dx + 1) * at("in", dy, dx) for dy, dx in cube(1, 2)])

    return Formulas([Update("out", inside(0, 2), formula)], tables={"mask": (3, 3)}, is_clamped=True)


def blur() -> Formulas:
    def mean(name: str, axis: int) -> Callable[[Point], Expr]:
        return lambda at: add([at(name, *along(axis, offset, 2)) for offset in (-1, 0, 1)]) * at.real(1 / 3)

    return Formulas([Update("across", ((0, 0), (1, 1)), mean("in", 1)), Update("out", inside(1, 2), mean("across", 0))])


def hotspot() -> Formulas:
    def step(old: str, new: str) -> Update:
        def formula(at: Point) -> Expr:
            down = at.real(0.7) * (at(old, -1, 0) + at(old, 1, 0) - 2 * at(old))
            across = at.real(0.8) * (at(old, 0, -1) + at(old, 0, 1) - 2 * at(old))
            return at(old) + at.real(0.25) * (at("power") + down + across + at.real(0.02) * (at.real(0.3) - at(old)))

        return Update(new, inside(0, 2), formula)

    return Formulas([step("heat[0]", "heat[1]"), step("heat[1]", "heat[0]")], period=2, is_clamped=True)


def smoother() -> Formulas:
    def flux(at: Point, axis: int) -> Expr:
        beta, up, down = f"beta_{'kji'[axis]}", along(axis, 1), along(axis, -1)
        return at(beta, *up) * (at("phi", *up) - at("phi")) - at(beta) * (at("phi") - at("phi", *down))

    def correction(at: Point) -> Expr:
        fluxes = add([flux(at, axis) for axis in range(3)])
        return at("lambda") * (at.scalar("a") * at("alpha") * at("phi") - at.scalar("b") * fluxes - at("rhs"))

    def colour(parity: int) -> list[Update]:
        return [
            Update("temp", inside(1, 3), correction),
            Update("phi", inside(1, 3), lambda at: at.if_colour(parity, at("phi") - at("temp"), at("phi"))),
        ]

    return Formulas(colour(0) + colour(1), period=2)


class ReadRecorder:
    """A Point that only notes which fields a formula reads."""

    def __init__(self) -> None:
        self.reach: dict[str, int] = {}

    def __call__(self, name: str, *offsets: int) -> float:
        self.reach[name] = max([self.reach.get(name, 0), *map(abs, offsets)])
        return 1

    def sums(self, radius: int, terms: Callable[..., Sequence[Expr]]) -> Sequence[Expr]:
        return terms(radius, radius, radius)

    def _one(self, *_: Expr) -> float:
        return 1

    entry = scalar = real = whole_distance = if_colour = _one


def reads(update: Update) -> dict[str, int]:
    """The fields that the update reads, each with its largest offset."""
    recorder = ReadRecorder()
    update.formula(recorder)
    return recorder.reach
