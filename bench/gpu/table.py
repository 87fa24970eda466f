"""What the GPU suite runs: the sizes, the work and the peers of each example, and the variants of each recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measure:
    unit: str
    bytes_each: int = 0  # If set, the ratio is to what a copy moves in the same time. Otherwise it is to the best peer.


FLOPS = Measure("GFLOP/s")
BYTES = Measure("GB/s")
POINTS = Measure("Gpoints/s")
SHARE_OF_COPY = Measure("GB/s", bytes_each=1)
OVER_SINGLE_SWEEPS = Measure("Gpoints/s", bytes_each=8)


@dataclass(frozen=True)
class Problem:
    """A size lists the function's scalar arguments in their order, or names a sparse matrix and its side."""

    examples: str  # A pattern for folders of examples/cuda that have one signature and one result.
    work: str  # In C, over the arguments.
    measure: Measure
    tiny: Sequence[str]  # For the emulator.
    checked: Sequence[str]
    timed: Sequence[str] = ()  # Too slow for the CPU.
    checked_and_timed: Sequence[str] = ()
    peers: Sequence[str] = ()  # Functions of suite/peers.cu.
    lengths: Mapping[str, str] = field(default_factory=dict)  # Of the arguments that are plain pointers.
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # Of random values, if not the usual.
    prepare: str = ""  # C statements that fill arrays at file scope.


def sweep_3d(examples: str) -> Problem:
    return Problem(examples, "8.0 * nz * ny * nx", SHARE_OF_COPY, ["11,13,37"], ["67,131,259"],
                   checked_and_timed=["512,512,512", "768,768,768"])


def matrix_vector(example: str, peer: str) -> Problem:
    return Problem(example, "4.0 * m * n + 4.0 * m + 4.0 * n", BYTES, ["37,141"], ["1001,1237"],
                   checked_and_timed=["16384,16384"], peers=[peer])


BILATERAL_TABLES = """for (int k = 0; k < 256; k++) likeness[k] = expf(-k / 64.0f);
  for (int k = 0; k < sizeof closeness / sizeof(float); k++) ((float *)&closeness)[k] = 1.0f / (1 + k % 7);"""

COPY = Problem("copy", "8.0 * n", BYTES, [], [], checked_and_timed=["268435456"], peers=["cudaMemcpy", "float4_copy"])

PROBLEMS = {
    "matmul": Problem("matmul", "2.0 * n * n * n", Measure("Gop/s"), ["37"], ["515"], ["4096"]),
    "sgemm": Problem("sgemm", "2.0 * m * n * p", FLOPS, ["37,41,19"], ["301,517,263", "1024,1152,512"],
                     ["4096,4096,4096", "8192,8192,8192", "4001,4001,4001"], peers=["cublas_sgemm"]),
    "matvec": matrix_vector("matvec", "cublas_sgemv"),
    "transposed": matrix_vector("transposed", "cublas_sgemv_transposed"),
    "nbody": Problem("nbody", "1.0 * n * n", Measure("Gpairs/s"), ["75,0.01"], ["1003,0.01", "16384,0.01"],
                     ["270336,0.01"], lengths={"bodies": "n"}),
    "convolve": Problem("convolve", "2.0 * K * K * h * w", FLOPS, ["37,45"], ["301,517", "4096,4096"], ["16384,16384"]),
    "bilateral": Problem("bilateral", "1.0 * (nz - 2 * R) * (ny - 2 * R) * (nx - 2 * R)", POINTS, ["9,11,37"],
                         ["23,45,131", "64,128,128"], ["384,512,512"],
                         ranges={"in": (0, 255)}, prepare=BILATERAL_TABLES),
    "sweep2d": Problem("sweep2d", "8.0 * n * m", SHARE_OF_COPY, ["21,67"], ["1001,1237"],
                       checked_and_timed=["16384,16384"]),
    "sweep3d": sweep_3d("sweep3d"),
    "box27": sweep_3d("box27"),
    "steps2d": Problem("steps2d", "2.0 * steps * (n - 2) * (m - 2)", OVER_SINGLE_SWEEPS, ["3,21,67"],
                       ["7,1001,1237", "24,4096,4096"], ["24,16384,16384"]),
    "steps3d": Problem("steps3d", "2.0 * steps * (nz - 2) * (ny - 2) * (nx - 2)", OVER_SINGLE_SWEEPS, ["3,11,13,37"],
                       ["5,67,131,259", "12,256,256,256"], ["12,512,512,512"]),
    "spmv": Problem("spmv_*", "2.0 * entries", FLOPS,
                    ["grid5,13", "grid27,5", "blocks,3", "short_rows,151", "power_law,151"],
                    ["grid5,131", "grid27,23", "blocks,13", "short_rows,10007", "power_law,10007"],
                    checked_and_timed=["grid5,3162", "grid27,124", "blocks,60", "short_rows,6000000",
                                       "power_law,4000000"],
                    peers=["cusparse_alg1", "cusparse_alg2"],
                    lengths={"ptr": "n + 1", "col": "entries", "val": "entries", "x": "n", "y": "n"}),
}

# The settings for a recipe, such as "sgemm/sgemm.lua": ["depth=16 ahead=true", "depth=8"]. Any other recipe gets every
# combination of the values in its `param` calls; or, if those are too many, the first values and each single change.
VARIANTS: dict[str, list[str]] = {}
MOST_COMBINATIONS = 8
