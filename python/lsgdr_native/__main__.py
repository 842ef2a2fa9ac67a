"""``python -m lsgdr_native`` is the ``lsgdr`` command."""

import sys

from . import _process
from .cli import main


def command() -> int:
    """`main`, in a process that does nothing else."""
    # scikit-learn checks the parameters that --set gives.
    _process.is_lean = all(word.split("=")[0] != "--set" for word in sys.argv[1:])
    return main()


if __name__ == "__main__":
    sys.exit(command())
