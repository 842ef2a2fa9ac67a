"""The ``lsgdr`` command. Only `main` is public."""

import io
import os
import sys
from collections.abc import Sequence

from ._arguments import UsageError, parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(argv)
        # Imported late, so that --help and usage errors do not wait for NumPy.
        if arguments.command == "fit":
            from ._fit import run
        else:
            from ._apply import run
        run(arguments)
        sys.stdout.flush()
    except UsageError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:
        # The reader has what it wants, as `head` does. Python must not flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}." if error.filename else cause)
    except MemoryError as error:
        return _fail(f"Out of memory. {error} The default --method streams large files.")
    except ValueError as error:
        return _fail(str(error))
    except Exception as error:
        if os.environ.get("LSGDR_TRACEBACK"):
            raise
        return _fail(f"{type(error).__name__}: {error} (LSGDR_TRACEBACK=1 shows where.)")
    return 0


def _fail(message: str, status: int = 1) -> int:
    print("lsgdr: error:", *message.split(), file=sys.stderr)
    return status
