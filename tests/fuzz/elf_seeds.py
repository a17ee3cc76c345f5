from support.native import compile_source, library
from support.programs import run

SOURCE = "#include <math.h>\n#include <stdio.h>\nint main(int n, char** v) { return puts(*v) + cos(n); }"
BUILT = """__thread int own __attribute__((tls_model("initial-exec")));
extern __thread int other __attribute__((tls_model("initial-exec")));
float x[64];
int f(void) { for (int i = 0; i < 64; ++i) x[i] *= x[i]; return own + other; }"""
SMALL = ["-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16", "-lm"]


def make(folder):
    library(folder / "bfd", SOURCE, *SMALL, "-lz", "-Wl,--default-symver,-rpath,/a,-z,x86-64-v2")
    library(folder / "lld", SOURCE, *SMALL, "-fuse-ld=lld", "-Wl,--build-id=none")
    library(folder / "s390x", SOURCE, *SMALL, "-Wl,--hash-style=sysv", compiler="s390x-linux-gnu-gcc")
    library(folder / "i686", SOURCE, *SMALL, compiler="i686-linux-gnu-gcc")
    for name, compiler, flags in [
        ("avx", "gcc", ["-march=skylake-avx512", "-fuse-ld=lld"]),
        ("sve", "aarch64-linux-gnu-gcc", ["-march=armv8.2-a+sve"]),
        ("x87", "i686-linux-gnu-gcc", []),
    ]:
        start = run(compiler, "-print-file-name=crtfastmath.o").stdout.strip()
        library(folder / name, BUILT, start, "-O3", "-s", *flags, *SMALL, compiler=compiler)
    compile_source(folder / "program", SOURCE, *SMALL, "-no-pie", "-s")
    for name in ("lld", "program"):
        run("llvm-objcopy", "--strip-sections", folder / name, folder / f"{name}-bare")
