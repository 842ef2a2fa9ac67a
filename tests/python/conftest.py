from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder with the benchmark tables")
    parser.addoption("--build", type=Path, help="a CMake build folder with the C++ library")


@pytest.fixture
def data_file(request):
    """Gives the path of a benchmark table, or skips the test without it."""

    def find(name):
        folder = request.config.getoption("--data")
        if folder is None or not (folder / name).exists():
            pytest.skip(f"needs {name}: pass --data=FOLDER")
        return folder / name

    return find
