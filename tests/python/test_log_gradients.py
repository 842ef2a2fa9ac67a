import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from lsgdr_native import LSGDR, LSLCG, LSLDG, _core, subspace_error
from lsgdr_native.datasets import PROBLEMS, VIEWS, make_problem

INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]


def agreement(*launcher, **environment):
    command = [*launcher, sys.executable, "-m", "reference.agreement"]
    folder = Path(__file__).parents[1]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | environment))


@pytest.mark.parametrize("kernels", INSTRUCTION_SETS)
def test_the_core_agrees_with_numpy(kernels):
    if INSTRUCTION_SETS.index(kernels) > INSTRUCTION_SETS.index(_core.instruction_set()):
        pytest.skip(f"this processor lacks {kernels}")
    result = agreement(LSGDR_ISA=kernels)
    assert result["kernels"] == kernels
    assert max(result["gaps"].values()) < 1e-9, result


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
def test_an_old_processor_gets_the_baseline_kernels():
    # The environment may pin NumPy's OpenBLAS to kernels that the emulated processor lacks.
    emulator = ["qemu-x86_64", "-cpu", "Nehalem"]
    result = agreement(*emulator, LSGDR_ISA="avx512", OPENBLAS_CORETYPE="Nehalem")
    assert result["kernels"] == "baseline"
    assert max(result["gaps"].values()) < 1e-9, result


def relative_error(estimate, truth):
    return np.sum((estimate - truth) ** 2) / np.sum(truth**2)


def test_estimates_approach_the_gradients_of_gaussian_models():
    scale, slope = np.array([10, 0.2]), np.array([0.1, 0])
    errors = []
    for rows in (200, 30_000):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((rows, 2)) * scale + 3
        noise = rng.standard_normal(rows)
        y = X @ slope + noise
        density = LSLDG().fit(X).gradient(X)
        conditional = LSLCG().fit(X, y).gradient(X, y)
        errors.append(
            [
                relative_error(density * scale, -(X - 3) / scale),
                relative_error(conditional * scale, np.outer(noise, slope * scale)),
            ]
        )
    assert (np.array(errors[1]) < np.array(errors[0]) / 4).all()
    assert max(errors[1]) < 0.03


def test_scores_are_the_losses_by_finite_differences():
    X, y, _ = make_problem("c", n_samples=200)
    X = X * [1, 5, 0.1, 2]
    density = LSLDG().fit(X)
    # With every row a centre and nothing to tune, this is the density inside the LSLCG.
    whole = LSLDG(n_centers=200, sigma_grid=[2.0], lambda_grid=[0.1]).fit(X)
    conditional = LSLCG(**whole.get_params()).fit(X, y)

    def loss(gradient, r):
        steps = 1e-5 * np.eye(4)
        slopes = [(gradient(X + s) - gradient(X - s))[:, j] / 2e-5 for j, s in enumerate(steps)]
        g = gradient(X)
        return ((g**2 + 2 * np.transpose(slopes) + 2 * g * r) * X.var(axis=0)).sum(axis=1).mean()

    assert_allclose(density.score(X), -loss(density.gradient, 0), rtol=1e-6)
    expected = -loss(lambda rows: conditional.gradient(rows, y), whole.gradient(X))
    assert_allclose(conditional.score(X, y), expected, rtol=1e-6)


@pytest.mark.parametrize(("name", "bound"), [("b", 0.35), ("e", 0.1), ("quad4", 0.1)])
def test_planted_directions_and_their_number_are_found(name, bound):
    X, y, truth = make_problem(name, n_samples=1000)
    model = LSGDR().fit(X, y)
    assert model.n_components_ == len(truth)
    assert subspace_error(model.components_, truth) < bound
    assert np.abs(truth[:, model.feature_importances_.argmax()]).max() > 0


def test_directions_follow_the_normalisation_and_sign_rule():
    X, y, _ = make_problem("b", view="mixed")
    standardised = LSGDR(3).fit(X, y).components_ * X.std(axis=0)
    assert_allclose(standardised @ standardised.T, np.eye(3), atol=1e-10)
    assert_array_equal(standardised.max(axis=1), np.abs(standardised).max(axis=1))


def test_several_targets_and_labels_each_bring_their_direction():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 5))
    signals = X[:, :2] + 0.3 * rng.standard_normal((600, 2))
    labels = np.array(["ne", "nw", "se", "sw"])[(signals > 0) @ [1, 2]]
    for y in (signals, labels, pd.Series(labels, dtype="category")):
        assert subspace_error(LSGDR(2).fit(X, y).components_, np.eye(5)[:2]) < 0.2


def test_sigma_y_is_the_median_distance_between_targets_that_differ():
    X, y, _ = make_problem("c")
    y = np.where(y > np.quantile(y, 0.8), y, 0)
    distances = pdist(y[:, None] / y.std())
    assert_allclose(LSGDR().fit(X, y).sigma_y_, np.median(distances[distances > 0]))


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"n_centers": 10**6}, "n_centers=1000000 .* GiB"),
        ({"sigma_grid": [1, -1]}, "sigma_grid holds -1"),
        ({"lambda_grid": []}, "lambda_grid"),
        ({"lambda_grid": [np.nan]}, "lambda_grid holds nan"),
        ({"n_folds": 10**5, "tuning_rows": 10**6}, "Too few rows"),
        ({"n_jobs": 0}, "n_jobs is 0"),
    ],
)
def test_bad_options_are_named(params, cause):
    X, y, _ = make_problem("c", n_samples=20_000)
    with pytest.raises(ValueError, match=cause):
        LSGDR(**params).fit(X, y)


def test_cement_and_age_decide_the_strength_of_concrete(data_file):
    table = pd.read_csv(data_file("concrete.csv"))
    model = LSGDR().fit(table.drop(columns="strength"), table["strength"])
    leading = model.feature_names_in_[np.argsort(-model.feature_importances_)[:3]]
    assert {"age", "cement"} <= set(leading)


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_view_of_a_problem_has_the_same_projections(name):
    projections = [X @ truth.T for X, _, truth in (make_problem(name, view=v) for v in VIEWS)]
    assert_allclose(projections[1:], [projections[0]] * 2, atol=1e-9)


def test_subspace_error_is_the_distance_between_projectors():
    rng = np.random.default_rng(0)
    first, second, X = rng.normal(size=(2, 6)), rng.normal(size=(3, 6)), rng.normal(size=(50, 6))
    gap = np.linalg.pinv(first) @ first - np.linalg.pinv(second) @ second
    assert_allclose(subspace_error(first, second), np.linalg.norm(gap))
    units = np.logspace(-3, 3, 6)
    rescaled = subspace_error(first / units, second / units, X * units)
    assert_allclose(rescaled, subspace_error(first, second, X))
