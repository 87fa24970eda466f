"""The rows of the stencil benchmark."""

from common import Example
from stencils import formulas
from stencils.formulas import box, sorted_distances, squared_distance
from stencils.stencil import Group, Stencil

# The arrays of a row take about 300 MB together. The bilateral filters compute too long for that.
PLANE = (4301, 4003)
CUBE = (251, 259, 263)
SMALLER_CUBE = (211, 219, 223)

SUITE = {
    "jacobi2d": Stencil(Example("jacobi2d"), Group.TIME_2D, formulas.jacobi2d(), PLANE, 16, sweeps_per_step=2),
    "fdtd": Stencil(Example("fdtd"), Group.TIME_2D, formulas.fdtd(), (3501, 3703), 32),
    "hotspot": Stencil(Example("hotspot"), Group.TIME_2D, formulas.hotspot(), (5003, 5101), 32),
    "seidel": Stencil(Example("seidel"), Group.TIME_2D, formulas.seidel(), PLANE, 32),
    "jacobi3d": Stencil(Example("jacobi3d"), Group.TIME_3D, formulas.jacobi3d(), CUBE, 12, sweeps_per_step=2),
    "wave": Stencil(Example("wave"), Group.TIME_3D, formulas.wave(), SMALLER_CUBE, 24),
    "smoother": Stencil(Example("smoother"), Group.TIME_3D, formulas.smoother(), (171, 179, 183), 24, 0.5),
    "box121": Stencil(Example("box121"), Group.LARGE_BOXES, box(5, 2, sorted_distances), PLANE),
    "box169": Stencil(Example("box169"), Group.LARGE_BOXES, box(6, 2, squared_distance), PLANE),
    "box125": Stencil(Example("box125"), Group.LARGE_BOXES, box(2, 3, squared_distance), CUBE),
    "star13": Stencil(Example("star13"), Group.STARS, formulas.star(2), CUBE),
    "star25": Stencil(Example("star25"), Group.STARS, formulas.star(4), CUBE),
    "star31": Stencil(Example("star31"), Group.STARS, formulas.star31(), CUBE),
    "box9": Stencil(Example("box9"), Group.LOW_ORDER, box(1, 2, squared_distance), PLANE),
    "box27": Stencil(Example("box27"), Group.LOW_ORDER, box(1, 3, squared_distance), CUBE),
    "laplacian": Stencil(Example("laplacian"), Group.LOW_ORDER, formulas.laplacian(), CUBE),
    "divergence": Stencil(Example("divergence"), Group.LOW_ORDER, formulas.divergence(), SMALLER_CUBE),
    "gradient": Stencil(Example("gradient"), Group.LOW_ORDER, formulas.gradient(), SMALLER_CUBE),
    "filter3x3": Stencil(Example("filter3x3"), Group.LOW_ORDER, formulas.filter3x3(), (5903, 6007)),
    # The original keeps one grid on its stack, for which `floe bench` has 120 MB.
    "blur": Stencil(Example("blur"), Group.LOW_ORDER, formulas.blur(), (4903, 5003)),
    "bilateral3": Stencil(Example("bilateral", ("-DR=3",)), Group.LOOK_UPS, formulas.bilateral(3), (61, 179, 183)),
    "bilateral5": Stencil(Example("bilateral", ("-DR=5",)), Group.LOOK_UPS, formulas.bilateral(5), (31, 159, 163)),
}
