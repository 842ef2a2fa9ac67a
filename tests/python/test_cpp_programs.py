"""C++ programs that are built on their own against the installed library."""

import re
import subprocess

import numpy as np
import pytest
from estimators import problem
from numpy.testing import assert_array_equal
from pages import PAGES, ROOT, code_blocks

from lsgdr_native import LSGDR, AdaptiveSDR, SDRRegressor, load

# Unlike the library's: they change Eigen's alignment and the language standard.
FLAGS = ["-DCMAKE_CXX_FLAGS=-O0 -march=native -DEIGEN_MAX_ALIGN_BYTES=0", "-DCMAKE_CXX_STANDARD=20"]
DOCUMENTED = {
    f"docs_{page.stem.replace('-', '_')}_{number}": block
    for page in PAGES
    for number, block in enumerate(code_blocks(page, "cpp"))
}


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def programs(request, tmp_path_factory):
    build = request.config.getoption("--build")
    if build is None:
        pytest.skip("needs the C++ library: pass --build=FOLDER")
    folder = tmp_path_factory.mktemp("consumer")
    (folder / "server.cc").write_text((ROOT / "examples/server.cc").read_text())
    for name, source in DOCUMENTED.items():
        (folder / f"{name}.cc").write_text(source)
    eigen = re.search(r"Eigen3_DIR:\w+=(.*)", (build / "CMakeCache.txt").read_text())[1]
    run("cmake", "--install", build, "--component", "cpp", "--prefix", folder / "installed")
    places = [f"-DCMAKE_PREFIX_PATH={folder / 'installed'}", f"-DEigen3_DIR={eigen}"]
    sources = ["-S", ROOT / "tests/consumer", f"-DMORE_PROGRAMS={folder}"]
    run("cmake", "-G", "Ninja", "-B", folder / "build", *sources, *places, *FLAGS)
    run("cmake", "--build", folder / "build")
    return folder / "build"


def test_models_go_from_python_to_cpp_and_back(programs, tmp_path):
    X, y = problem(LSGDR)
    np.savetxt(tmp_path / "rows", np.column_stack([X, y]))
    model = AdaptiveSDR(2).fit(X, y)
    model.save(tmp_path / "python")
    printed = run(programs / "exchange", "rows", "python", "cpp", cwd=tmp_path)
    assert_array_equal(np.loadtxt(printed.splitlines()), model.transform(X))
    assert_array_equal(load(tmp_path / "cpp").components_, LSGDR().fit(X, y).components_)


def test_the_example_server_answers_every_request(programs, tmp_path):
    X, y = problem(SDRRegressor)
    model = SDRRegressor().fit(X, y)
    model.save(tmp_path / "model")
    requests = ["\t".join(map(str, row)) for row in X.tolist()] + ["1\t2"]
    printed = run(programs / "server", tmp_path / "model", input="\n".join(requests))
    answers = dict(line.split(" ", 1) for line in printed.splitlines())
    assert answers.pop(str(len(X))).startswith("error: There are 2 cells")
    assert_array_equal([float(answers[str(row)]) for row in range(len(X))], model.predict(X))


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_programs_in_the_docs_run(name, programs, tmp_path):
    assert run(programs / name, cwd=tmp_path)
