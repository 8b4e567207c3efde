"""The `warpfold` command. It compiles with the NVRTC that the package does."""

import os
import signal
import sys
from pathlib import Path

from warpfold import _native, _nvrtc


def main() -> None:
    program = Path(_native.__file__).with_name("bin") / "warpfold"
    path = [*map(str, _nvrtc.directories()), os.environ.get("LD_LIBRARY_PATH")]
    environment = {**os.environ, "LD_LIBRARY_PATH": ":".join(filter(None, path))}
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, ["warpfold", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
