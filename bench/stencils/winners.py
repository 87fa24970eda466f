"""For each row, the variant of each peer that was fastest on 2 cores of a Zen 5.

A peer is missing where it cannot compile the example. Devito takes minutes over the bilateral filter's terms.
"""

from stencils.variants import Devito, Halide, OpenMP, Pluto, Polly, Variant

PLAIN = OpenMP()
SIMD = OpenMP(simd=True)
UNROLLED = OpenMP(simd=True, unroll=True)
POLLY = Polly(tile=())
CAUTIOUS = Polly(eager=False)
PLUTO_2D = Pluto((16, 8192))
PLUTO_3D = Pluto((16, 16, 8192))
DEVITO_2D = Devito((32, 8192))
DEVITO_3D = Devito((32, 16, 1024))
DEVITO_FLAT = Devito((4, 512, 1024))
PLANES = (4, 0, 0)

WINNERS: dict[str, list[Variant]] = {
    "jacobi2d": [PLAIN, Polly((16, 8192)), Pluto((16, 16, 512)), Halide((256, 1024), depth=16), DEVITO_2D],
    "fdtd": [SIMD, Polly((16, 8192)), Pluto((16, 16, 1024)), Halide((256, 1024), depth=24), DEVITO_2D],
    "hotspot": [SIMD, CAUTIOUS, Pluto((16, 16, 512)), Halide((256, 1024), 1, depth=8), DEVITO_2D],
    "seidel": [PLAIN, Polly((16, 8192)), Pluto((16, 16, 1024)), Devito((16, 512))],
    "jacobi3d": [SIMD, POLLY, Pluto((16, 16, 16, 1024), diamond=True), Halide(PLANES, 1, depth=1), DEVITO_FLAT],
    "wave": [SIMD, CAUTIOUS, Pluto((16, 16, 8, 1024), diamond=True), Halide(PLANES, depth=1), DEVITO_FLAT],
    "smoother": [PLAIN, CAUTIOUS, Pluto((8, 8, 8, 1024), diamond=True), Halide(PLANES, depth=1), Devito((8, 8, 1024))],
    "box121": [UNROLLED, CAUTIOUS, Halide((32, 0), 1), DEVITO_2D],
    "box169": [UNROLLED, CAUTIOUS, Halide((32, 0)), DEVITO_2D],
    "box125": [UNROLLED, CAUTIOUS, Halide((2, 16, 0), 1), DEVITO_3D],
    "star13": [SIMD, POLLY, PLUTO_3D, Halide((2, 16, 0), 1), Devito((8, 8, 1024))],
    "star25": [SIMD, CAUTIOUS, Halide(PLANES), DEVITO_3D],
    "star31": [UNROLLED, Polly((16, 16, 8192)), Halide((32, 16, 0), 1, rows=2), DEVITO_3D],
    "box9": [SIMD, CAUTIOUS, PLUTO_2D, Halide((32, 0), 1, rows=2), DEVITO_2D],
    "box27": [SIMD, POLLY, PLUTO_3D, Halide((32, 32, 0)), DEVITO_FLAT],
    "laplacian": [SIMD, POLLY, Halide((32, 16, 0)), DEVITO_FLAT],
    "divergence": [PLAIN, POLLY, PLUTO_3D, Halide(PLANES, 1), DEVITO_3D],
    "gradient": [SIMD, POLLY, PLUTO_3D, Halide(PLANES), DEVITO_FLAT],
    "filter3x3": [PLAIN, CAUTIOUS, Halide((32, 0)), DEVITO_2D],
    "blur": [PLAIN, Polly((16, 8192)), PLUTO_2D, Halide((32, 0)), Devito((16, 512))],
    "bilateral3": [UNROLLED, CAUTIOUS, Halide((2, 16, 0), 1)],
    "bilateral5": [UNROLLED, CAUTIOUS, Halide((2, 16, 0), 1)],
}
