import shutil

from support import pe


def make(folder):
    work = folder / "work"
    a = pe.library(work / "a.dll", "1", "/export:through=other.f")
    narrow = pe.library(work / "x86/a.dll", "1", arch="x86")
    for seed in (
        a,
        pe.library(work / "msvcp140.dll", "1", pe.version_resource(work, 14, 40)),
        pe.delay_loading_module(work / "delayed.pyd", "a()", a),
        pe.module(work / "narrow.pyd", "a()", narrow, arch="x86"),
        pe.sign(
            pe.with_full_headers(lambda extra: pe.module(work / "e.pyd", "a()", a, "/debug", extra=extra + pe.CONFINED))
        ),
    ):
        shutil.copy(seed, folder)
    shutil.rmtree(work)
