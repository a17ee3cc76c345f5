from support.stable_torch import HEADER


def make(folder):
    (folder / "shim.h").write_text(HEADER)
