"""For each row, the variant of each peer that was fastest on 2 cores of a Zen 3.

A peer is missing where it cannot compile the example. Devito takes minutes over the bilateral filter's terms.
"""

from stencils.variants import Devito, Halide, OpenMP, Pluto, Polly, Variant

PLAIN = OpenMP()
SIMD = OpenMP(simd=True)
UNROLLED = OpenMP(simd=True, unroll=True)
POLLY = Polly(tile=())
CAUTIOUS = Polly(tile=(), eager=False)
PLUTO_2D = Pluto((16, 8192))
PLUTO_3D = Pluto((16, 16, 8192))
DEVITO_2D = Devito((32, 8192))
DEVITO_3D = Devito((32, 16, 1024))

WINNERS: dict[str, list[Variant]] = {
    "jacobi2d": [SIMD, POLLY, Pluto((16, 16, 1024)), Halide((256, 1024), depth=8), DEVITO_2D],
    "fdtd": [SIMD, POLLY, Pluto((16, 16, 1024), diamond=True), Halide((256, 1024), depth=24), DEVITO_2D],
    "hotspot": [SIMD, POLLY, Pluto((16, 16, 1024)), Halide((256, 1024), depth=8), DEVITO_2D],
    "seidel": [PLAIN, POLLY, Pluto((4, 4, 2048)), DEVITO_2D],
    "jacobi3d": [SIMD, POLLY, Pluto((16, 16, 8, 1024), diamond=True), Halide((4, 0, 0), 1, depth=1), DEVITO_3D],
    "wave": [PLAIN, CAUTIOUS, Pluto((16, 16, 16, 1024), diamond=True), Halide((4, 0, 0), 1, depth=1), DEVITO_3D],
    "smoother": [SIMD, CAUTIOUS, Pluto((8, 8, 8, 1024)), Halide((64, 32, 0), 1, depth=4), DEVITO_3D],
    "box121": [UNROLLED, CAUTIOUS, Halide((32, 0)), DEVITO_2D],
    "box169": [UNROLLED, CAUTIOUS, Halide((32, 0), 1, rows=2), DEVITO_2D],
    "box125": [UNROLLED, CAUTIOUS, Halide((32, 16, 0)), Devito((64, 32, 1024))],
    "star13": [PLAIN, POLLY, PLUTO_3D, Halide((32, 32, 0), 1), DEVITO_3D],
    "star25": [SIMD, CAUTIOUS, Halide((32, 32, 0)), DEVITO_3D],
    "star31": [UNROLLED, POLLY, PLUTO_3D, Halide((4, 0, 0), 1), DEVITO_3D],
    "box9": [PLAIN, POLLY, PLUTO_2D, Halide((32, 0)), DEVITO_2D],
    "box27": [PLAIN, POLLY, PLUTO_3D, Halide((4, 0, 0), 1), Devito((4, 512, 1024))],
    "laplacian": [SIMD, POLLY, Halide((4, 0, 0), 1), DEVITO_3D],
    "divergence": [SIMD, POLLY, PLUTO_3D, Halide((32, 32, 0)), Devito((4, 512, 1024))],
    "gradient": [SIMD, POLLY, PLUTO_3D, Halide((4, 0, 0)), Devito((8, 8, 1024))],
    "filter3x3": [PLAIN, CAUTIOUS, Halide((32, 0), 1), DEVITO_2D],
    "blur": [PLAIN, POLLY, PLUTO_2D, Halide((32, 0), 1, rows=2), DEVITO_2D],
    "bilateral3": [SIMD, CAUTIOUS, Halide((4, 0, 0), 1)],
    "bilateral5": [SIMD, CAUTIOUS, Halide((2, 16, 0), 1)],
}
