import shutil

from support import macho


def make(folder):
    work = folder / "work"
    a = macho.library(work / "liba.dylib", "1", install_name="@rpath/liba.dylib", archs=("x86_64", "arm64"))
    small = {"archs": ("x86_64",), "macos": "10.9"}
    for seed in (
        a,
        macho.link(work / "tool", macho.function("main", "0"), "-no_adhoc_codesign", kind="-execute", macos="26.0"),
        macho.module(work / "e.so", "a()", a, "-rpath", "/build", "-adhoc_codesign", **small),
        macho.library(work / "libb.dylib", "1", "-reexport_library", a, **small),
    ):
        shutil.copy(seed, folder)
    shutil.rmtree(work)
