"""The kinds of processor that kernels can be compiled for ahead of time, on any machine of the family."""

import platform

Processor = tuple[str, str]  # as LLVM knows it: its name, and what it has beyond that

_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
_X86: dict[Processor, set[str]] = {
    ("x86-64-v4", "-prefer-256-bit"): _V4,
    ("x86-64-v3", ""): _V3,
    ("x86-64-v2", ""): _V2,
}

# The fastest first, each with the instructions that its code may use.
PROCESSORS = _X86 if platform.machine() == "x86_64" else {("generic", ""): set()}


def runnable(features: str) -> list[Processor]:
    """Those whose code runs on a processor with these features, such as "+avx2,-avx512f"."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [processor for processor, needed in PROCESSORS.items() if needed <= present]
