from support.native import compile_source, library
from support.programs import run

SOURCE = "#include <math.h>\n#include <stdio.h>\nint main(int n, char** v) { return puts(*v) + cos(n); }"
SMALL = ["-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16", "-lm"]


def make(folder):
    library(folder / "bfd", SOURCE, *SMALL, "-lz", "-Wl,--default-symver,-rpath,/a,-z,x86-64-v2")
    library(folder / "lld", SOURCE, *SMALL, "-fuse-ld=lld", "-Wl,--build-id=none")
    library(folder / "s390x", SOURCE, *SMALL, "-Wl,--hash-style=sysv", compiler="s390x-linux-gnu-gcc")
    library(folder / "i686", SOURCE, *SMALL, compiler="i686-linux-gnu-gcc")
    compile_source(folder / "program", SOURCE, *SMALL, "-no-pie", "-s")
    for name in ("lld", "program"):
        run("llvm-objcopy", "--strip-sections", folder / name, folder / f"{name}-bare")
