# Added by wheelyard: lets Windows find the DLLs that this package needs.
def _wheelyard_find_dlls(folders: "list[str]", delay_loaded: "list[str]") -> None:
    import os
    import sys

    if sys.platform != "win32":
        return
    here = os.path.dirname(os.path.abspath(__file__))
    for folder in folders:
        folder = os.path.normpath(os.path.join(here, folder))
        if not os.path.isdir(folder):
            continue
        if hasattr(os, "add_dll_directory"):
            os.add_dll_directory(folder)
        # Before 3.8, and in conda's builds before 3.10, only PATH is searched.
        if sys.hexversion < 0x030A0000:
            os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")
    # Delay-loading ignores those folders, but takes a DLL that is loaded already.
    for path in delay_loaded:
        import contextlib
        import ctypes

        with contextlib.suppress(OSError):  # the code that calls it may never run on this machine
            ctypes.WinDLL(os.path.normpath(os.path.join(here, path)))
