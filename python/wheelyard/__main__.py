import os
import signal
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path


def find_program() -> Path:
    """The program that was installed with this package, whatever else is on PATH."""
    installed = distribution("wheelyard")
    for file in installed.files or []:
        if file.stem == "wheelyard" and file.parent.name in ("bin", "Scripts"):
            # After `pip install --target`, RECORD still names the place from which the file was moved.
            for place in (file, Path("bin", file.name)):
                path = Path(str(installed.locate_file(place)))
                if path.is_file():
                    return path
    sys.exit("error: this installation of wheelyard lacks its program\nhint: install it again")


def main() -> None:
    command = [str(find_program()), *sys.argv[1:]]
    if sys.platform == "win32":
        # Ctrl-C reaches the program too, which then has cleaning up to do.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    else:
        # Python ignores these, and the program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)


if __name__ == "__main__":
    main()
