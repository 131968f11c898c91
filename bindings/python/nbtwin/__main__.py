"""The `nbtwin` command, which hands over to the program inside the package."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(_core.__file__).parent / "bin" / "nbtwin"
    os.execv(program, ["nbtwin", *sys.argv[1:]])


if __name__ == "__main__":
    main()
