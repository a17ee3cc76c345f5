from support.native import compile_source
from support.programs import run

SOURCE = "int n; void f(float* x) { for (int i = 0; i < n; ++i) x[i] *= x[i] + __atomic_fetch_add(&n, 1, 5); }"


def make(folder):
    for prefix, march in ("", "x86-64"), ("", "skylake-avx512"), ("aarch64-linux-gnu-", "armv8.2-a+sve"):
        path = compile_source(folder / march, SOURCE, "-c", "-O3", f"-march={march}", compiler=f"{prefix}gcc")
        run(f"{prefix}objcopy", "-O", "binary", "--only-section=.text", path)
