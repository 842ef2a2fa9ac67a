"""Keeps a process that is only the command from importing what it does not need."""

import sys

# Only ``__main__`` sets this, before any estimator is imported. Its process ends with the command,
# so no program can meet an estimator that is not scikit-learn's.
is_lean = False


class _WithoutPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_arrow() -> None:
    """Arrow looks for pandas once, and imports it if it is there. The command has no use for it."""
    if is_lean:
        import pyarrow

        sys.meta_path.insert(0, finder := _WithoutPandas())
        try:
            pyarrow.array([0])
        finally:
            sys.meta_path.remove(finder)
