"""Saved models: those of earlier releases open, and damaged ones are refused."""

import json
import resource
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import ALL, answer, make, problem
from numpy.testing import assert_allclose
from samples import SAMPLES, answers_of

from lsgdr_native import LSGDR, load
from reference.model_format import decode, encode

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.fixture
def saved(tmp_path):
    make(LSGDR).fit(*problem(LSGDR)).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("*/*.lsgdr")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_kept_models_give_the_answers_that_they_gave(path):
    model = load(path)
    assert type(model) is type(SAMPLES[path.stem][0])
    with np.load(path.parent / "answers.npz") as kept:
        own = {key.split(".")[1]: kept[key] for key in kept if key.startswith(f"{path.stem}.")}
    X, y = own.pop("X"), own.pop("y")
    given = answers_of(model, X, y) if len(own) > 1 else {"answer": answer(model, X, y)}
    for part, expected in own.items():
        assert_allclose(given[part], expected, atol=1e-8)


def test_the_current_format_has_every_sample(saved):
    version = int.from_bytes(saved.read_bytes()[8:12], "little")
    assert {path.stem for path in (GOLDEN / f"v{version}").glob("*.lsgdr")} == SAMPLES.keys()
    assert len(list((GOLDEN / "v1").glob("*.lsgdr"))) == 19


def test_the_format_is_as_documented(saved):
    assert encode(decode(saved.read_bytes()), version=3) == saved.read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:], "checksum"),
        (lambda data: data.replace(b"\r\n", b"\n"), "not an lsgdr model"),
        (lambda data: b"a,b\n1,2\n", "not an lsgdr model"),
        (lambda data: encode(decode(data), version=4), "newer"),
        (lambda data: encode(decode(data) | {"kind": b"future"}), "does not know"),
        (lambda data: encode(decode(data) | {"note.python": b"[1"}), "note is damaged"),
        (lambda data: encode(decode(data) | {"mean": np.full((4, 1), np.nan)}), "NaN"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(saved, damage, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        load(saved)


@pytest.mark.parametrize("kind", ALL)
def test_a_model_without_the_python_note_opens_as_one_from_cpp_does(kind, tmp_path):
    X, y = problem(kind)
    model = make(kind).fit(X, y)
    (tmp_path / "model").write_bytes(model._model.to_bytes())
    assert_allclose(answer(load(tmp_path / "model"), X, y), answer(model, X, y))


@pytest.mark.parametrize("in_metadata", [False, True])
def test_a_model_with_a_note_of_its_table_loads_into_the_schema(in_metadata, tmp_path):
    X, y = problem(LSGDR)
    X[:, 2:] = np.eye(3)[np.arange(len(X)) % 3, 1:]
    model = make(LSGDR).fit(X, y)
    model.save(tmp_path / "model")
    entries = decode((tmp_path / "model").read_bytes())
    inputs = [{"name": name, "levels": [], "unit": "", "means": [0]} for name in ("a", "b", "é")]
    inputs[2] |= {"levels": ["south", "north", "west"], "means": [0.25, 0.25]}
    note = {"inputs": inputs, "targets": [], "missing": "drop", "missing_words": None}
    if in_metadata:
        python = json.loads(entries["note.python"]) | {"metadata": {"command_line": note}}
        entries["note.python"] = json.dumps(python).encode()
    else:
        entries["note.encoding"] = json.dumps(note).encode()
    (tmp_path / "model").write_bytes(encode(entries, version=2))
    raw = pd.DataFrame({"é": ["south", "north", "west"] * 40, "a": X[:, 0], "b": X[:, 1]})
    load(tmp_path / "model").save(tmp_path / "again")
    for name in ("model", "again"):
        loaded = load(tmp_path / name)
        assert list(loaded.feature_names_in_) == ["a", "b", "é=north", "é=west"]
        assert_allclose(loaded.transform(raw), model.transform(X), atol=1e-12)


def test_a_failed_write_leaves_the_earlier_file(saved):
    earlier = saved.read_bytes()
    other = make(LSGDR).fit(*problem(LSGDR, seed=1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="Cannot write"):
            other.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert saved.read_bytes() == earlier
    assert list(saved.parent.iterdir()) == [saved]


def test_paths_that_are_not_models_raise_the_usual_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        load(tmp_path / "absent")
    with pytest.raises(IsADirectoryError):
        load(tmp_path)
