"""Starts the `adanet` command, which the package carries."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "adanet"), ["adanet", *sys.argv[1:]])


if __name__ == "__main__":
    main()
