"""SDRRegressor, SDRClassifier and the kernel predictor under them."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from lsgdr_native import (
    IndependenceWarning,
    KernelClassifier,
    KernelRegressor,
    SDRClassifier,
    SDRRegressor,
    load,
)
from reference import model_format
from reference import predictor as reference


def normal(rows, columns, seed=0):
    """Inputs, noise, and further inputs to test on."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows), rng.normal(size=(1000, columns))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def entries_of(model, folder):
    model.save(folder / "model")
    return model_format.decode((folder / "model").read_bytes())


def ridge(X):
    return np.sin(X.sum(axis=1) * 2 / np.sqrt(X.shape[1]))


@pytest.mark.parametrize("metric", ["auto", "reduced", "inputs"])
@pytest.mark.parametrize("kind", [SDRRegressor, SDRClassifier])
def test_predictions_follow_the_documented_formula(kind, metric, tmp_path):
    X, noise, new = normal(150, 12)
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * noise
    X[:, 0], new[:, 0] = np.exp(X[:, 0]), np.exp(new[:, 0])
    model = kind(metric=metric).fit(X, y if kind is SDRRegressor else np.digitize(y, [0, 2]))
    ours = model.predict(new)[:, None] if kind is SDRRegressor else model.predict_proba(new)
    assert_allclose(ours, reference.predict(entries_of(model, tmp_path), new), atol=1e-8)
    assert sum(model.metric_weights_.values()) == pytest.approx(1)


def steps(X):
    return np.floor(2 * X[:, 0]) % 2 + np.sign(X[:, 1]) + abs(X[:, 2]) * (X[:, 3] > 0)


def oblique(X):
    return np.sin(X @ [1, 1, -1, 1, 0.5]) + np.cos(X @ [0.5, -1, 0, 1, 1])


@pytest.mark.parametrize(("function", "term", "error"), [(steps, 4, 0.5), (oblique, 5, 0.15)])
def test_steps_and_oblique_waves_get_kernels_of_their_own(function, term, error, tmp_path):
    X, noise, new = normal(300, 5)
    model = KernelRegressor().fit(X, function(X) + 0.05 * noise)
    entries = entries_of(model, tmp_path)
    assert entries["predictor.blend"][term] >= 0.8
    assert rms(model.predict(new) - function(new)) < error
    assert_allclose(model.predict(new), reference.predict(entries, new).ravel(), atol=1e-7)
    move = 1e-6 * noise[:5]
    change = model.predict(new[:20] + move) - model.predict(new[:20] - move)
    assert_allclose(2 * model.gradient(new[:20]) @ move, change, rtol=1e-4, atol=1e-10)


def test_warped_inputs_reach_every_answer(tmp_path):
    X, noise, new = normal(300, 3)
    y, truth = (np.sin(np.tanh(2 * Z[:, 0]) + np.exp(Z[:, 1] / 2)) for Z in (X, new))
    model = SDRRegressor(1, metric="reduced", warp_inputs=True).fit(X, y + 0.05 * noise)
    plain = SDRRegressor(1, metric="reduced").fit(X, y + 0.05 * noise)
    assert rms(model.predict(new) - truth) < 0.6 * rms(plain.predict(new) - truth)
    low, high = model.predict_interval(new).T
    observed = truth + 0.05 * normal(1000, 1, seed=1)[1]
    assert np.mean((low < observed) & (observed < high)) == pytest.approx(0.9, abs=0.06)
    move = 1e-6 * noise[:3]
    change = model.predict(new[:20] + move) - model.predict(new[:20] - move)
    assert_allclose(2 * model.gradient(new[:20]) @ move, change, rtol=1e-3, atol=1e-10)
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(sparse.csr_matrix(new)), model.predict(new))
    classifier = SDRClassifier(1, metric="reduced", warp_inputs=True).fit(X, y > 0.8)
    assert classifier.score(new, truth > 0.8) > 0.9


def test_the_weights_solve_the_weighted_ridge_equations(tmp_path):
    X, noise, _ = normal(100, 2)
    y = ridge(X) + 0.2 * noise
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    model = KernelRegressor(learn_scales=False, n_centers=15).fit(X, y, sample_weight=weights)
    entries = entries_of(model, tmp_path)
    kernels = reference.features(entries, "inputs", X)[:, 3:]
    centres, amplitudes = (entries[f"predictor.inputs.{n}"] for n in ("centres", "amplitudes"))
    loss_slope = kernels.T @ (weights * (y - model.predict(X)))
    penalty_slope = (
        reference.matern(centres, centres, amplitudes) @ entries["predictor.inputs.weights"][3:, 0]
    )
    penalty = loss_slope @ penalty_slope / (penalty_slope @ penalty_slope)
    assert penalty > 0
    assert_allclose(loss_slope, penalty * penalty_slope, atol=1e-6)


def test_reduction_pays_on_a_dense_direction():
    X, noise, new = normal(250, 15)
    y = ridge(X) + 0.2 * noise
    model = SDRRegressor().fit(X, y)
    assert model.metric_weights_["reduced"] >= 0.8
    assert rms(model.predict(new) - ridge(new)) < 0.13
    assert rms(KernelRegressor().fit(X, y).predict(new) - ridge(new)) > 0.3


def test_the_inputs_take_over_when_k_is_too_small():
    X, noise, new = normal(200, 4)
    model = SDRRegressor(1).fit(X, (X[:, :3] ** 2).sum(axis=1) + 0.2 * noise)
    assert model.metric_weights_["inputs"] >= 0.8
    assert model.score(new, (new[:, :3] ** 2).sum(axis=1)) > 0.95


def test_a_reduced_prediction_depends_on_the_projection_alone():
    X, noise, new = normal(150, 5)
    model = SDRRegressor(1, metric="reduced").fit(X, ridge(X) + 0.2 * noise)
    ignored = np.linalg.svd(model.components_)[2][-1]
    assert_allclose(model.predict(new + 3 * ignored), model.predict(new), atol=1e-7)


def test_learned_scales_ignore_noise_inputs():
    X, noise, new = normal(200, 10)
    y = np.sin(3 * X[:, 0]) + 0.1 * noise
    learned, plain = (
        rms(KernelRegressor(learn_scales=learn).fit(X, y).predict(new) - np.sin(3 * new[:, 0]))
        for learn in (True, False)
    )
    assert learned < plain / 3


@pytest.mark.parametrize("deviation", [0.3, 0.003])
def test_a_linear_trend_goes_on_beyond_the_data(deviation):
    X, noise, new = normal(60, 3)
    slopes = np.array([2, -1, 0.5])
    model = SDRRegressor().fit(X, 1 + X @ slopes + deviation * noise)
    assert rms(model.predict(20 * new) - 1 - 20 * new @ slopes) < 0.1 * rms(20 * new @ slopes)


@pytest.mark.parametrize("seed", [0, 9])
def test_one_wild_target_does_not_bend_the_kernel(seed):
    X, noise, _ = normal(1200, 4, seed)
    mean = np.sin(X[:, 0]) + X[:, 1]
    y = mean + 0.1 * noise
    y[3] = 50
    # A straight line is about 0.7 off.
    assert rms(SDRRegressor().fit(X[:200], y[:200]).predict(X[200:]) - mean[200:]) < 1


def test_a_noiseless_target_is_fitted_closely():
    X, _, new = normal(200, 2)
    assert rms(SDRRegressor().fit(X, ridge(X)).predict(new / 2) - ridge(new / 2)) < 2e-3


def test_several_targets_keep_their_shape_units_and_noise():
    X, noise, new = normal(200, 4)
    y = np.column_stack([1e6 * np.sin(X[:, 0]), np.full(200, 0.1), 5 + X[:, 1] + noise])
    predicted = SDRRegressor().fit(X, y).predict(new)
    assert rms(predicted[:, 0] / 1e6 - np.sin(new[:, 0])) < 0.1
    assert_allclose(predicted[:, 1], 0.1)
    assert rms(predicted[:, 2] - 5 - new[:, 1]) < 0.35
    assert KernelRegressor().fit(X, y[:, :1]).predict(new).shape == (1000, 1)


def test_weights_decide_between_rows_that_disagree():
    X, noise, new = normal(300, 2)
    heavy = np.arange(300) % 2 == 0
    y = np.where(heavy, X[:, 0], -X[:, 0]) + 0.1 * noise
    model = KernelRegressor().fit(X, y, sample_weight=np.where(heavy, 1, 1e-3))
    assert rms(model.predict(new) - new[:, 0]) < 0.1


def test_an_independent_target_gives_about_the_mean_or_the_shares():
    X, noise, new = normal(150, 5)
    with pytest.warns(IndependenceWarning):
        assert rms(SDRRegressor().fit(X, 3 + noise).predict(new) - 3 - noise.mean()) < 0.02
    with pytest.warns(IndependenceWarning):
        model = SDRClassifier().fit(X, np.where(noise > 0.5, "yes", "no"))
    assert rms(model.predict_proba(new)[:, 1] - np.mean(noise > 0.5)) < 0.01
    assert set(model.predict(new)) == {"no"}


def test_probabilities_approach_the_true_ones():
    X, _, new = normal(500, 4)
    y = np.random.default_rng(1).random(500) < expit(2 * X[:, 0] - X[:, 1] - 1)
    chances = SDRClassifier().fit(X, y).predict_proba(new)
    assert_allclose(chances.sum(axis=1), 1)
    assert np.abs(chances[:, 1] - expit(2 * new[:, 0] - new[:, 1] - 1)).mean() < 0.05


def test_separable_training_rows_do_not_make_probabilities_too_sure():
    X, noise, new = normal(80, 20)
    model = SDRClassifier(1, metric="reduced").fit(X, X.sum(axis=1) + noise > 0)
    accuracy = model.score(new, new.sum(axis=1) + normal(1000, 1, seed=1)[1] > 0)
    assert accuracy < 0.9
    assert model.predict_proba(new).max(axis=1).mean() < accuracy + 0.07


def test_a_class_with_one_row_is_kept():
    X, noise, _ = normal(40, 3)
    y = np.where(X[:, 0] + 0.3 * noise > 0, "a", "b")
    y[7] = "c"
    model = SDRClassifier().fit(X, y)
    assert list(model.classes_) == ["a", "b", "c"]
    assert (model.predict_proba(X) > 0).all()
    assert model.score(X, y) > 0.8


def test_long_data_is_fitted_from_every_row():
    X, noise, _ = normal(100_000, 1)
    y = X[:, 0] + 5 * noise
    residuals = y - KernelRegressor(n_centers=8).fit(X, y).predict(X)
    # A fit to the 32,768 sampled rows alone would leave about 0.02 in each.
    assert abs(residuals.mean()) < 1e-3
    assert abs((residuals * X[:, 0]).mean()) < 1e-3


@pytest.mark.parametrize("columns", [6, 2500])
def test_a_row_has_the_same_bits_alone_in_a_batch_and_sparse(columns):
    X, noise, new = normal(60, columns)
    model = KernelRegressor().fit(X, X[:, 0] + noise)
    new = new[:40] * (new[:40] > 0)
    batch = model.predict(new)
    assert_array_equal([model.predict(row[None])[0] for row in new], batch)
    assert_array_equal(model.predict(sparse.csr_matrix(new)), batch)


def test_bad_rows_and_options_are_named():
    X, noise, _ = normal(60, 3)
    X[:, 2] = 1
    model = KernelRegressor(missing="error").fit(X, 100 * X[:, 0] + noise)
    with pytest.raises(ValueError, match="NaN in row 1, column 2"):
        model.predict(np.array([[0, 0, 1], [0, 0, np.nan]]))
    with pytest.raises(ValueError, match=r"Row 0 .* overflows"):
        model.predict(np.array([[1e308, 0, 1]]))
    with pytest.raises(ValueError, match="metric"):
        SDRRegressor(metric="cosine").fit(X, noise)
    X, noise, _ = normal(30_000, 1)
    with pytest.raises(ValueError, match=r"n_centers=30000 .* GiB"):
        SDRRegressor(n_centers=10**6).fit(X, noise)
    with pytest.raises(ValueError, match="1500 classes"):
        KernelClassifier().fit(X, np.arange(len(X)) % 1500)


@pytest.mark.parametrize("noise_level", [0, 0.2])
def test_the_gradient_is_that_of_the_prediction(noise_level):
    X, noise, new = normal(150, 5)
    X[:, 0], new[:, 0] = np.exp(X[:, 0]), np.exp(new[:, 0])
    X[:, 4] = 2
    y = np.column_stack([np.log(X[:, 0]) * X[:, 1], 100 * ridge(X[:, 1:4])])
    for targets in (y[:, 0], y):
        model = SDRRegressor().fit(X, (targets.T + noise_level * noise).T)
        rows, step = new[:9], 1e-4
        changes = [model.predict(rows + h) - model.predict(rows - h) for h in step * np.eye(5)]
        expected = np.moveaxis(changes, 0, -1) / (2 * step)
        assert_allclose(model.gradient(rows), expected, rtol=1e-3, atol=1e-4 * abs(expected).max())


def test_importances_are_shares_of_variance_and_count_the_spread():
    X, noise, _ = normal(500, 4)
    model = SDRRegressor().fit(X, 2 * X[:, 0] + X[:, 1] ** 2 + 0.05 * noise)
    variances = np.array([np.var(2 * X[:, 0]), np.var(X[:, 1] ** 2), 0, 0])
    assert_allclose(model.feature_importances_, variances / variances.sum(), atol=0.04)
    model.fit(X, X[:, 0] + np.exp(0.6 * X[:, 1]) * noise)
    assert model.feature_importances_[1] > 10 * model.feature_importances_[2:].max()


def test_sufficiency_is_the_share_of_skill_that_the_directions_keep():
    X, noise, _ = normal(300, 4)
    y = X[:, 0] ** 2 + X[:, 1] ** 2 + 0.2 * noise
    assert SDRRegressor(1).fit(X, y).sufficiency_ == pytest.approx(0.5, abs=0.15)
    assert SDRRegressor(2).fit(X, y).sufficiency_ > 0.98
    assert SDRRegressor(1, metric="reduced").fit(X, y).sufficiency_ is None


def test_a_rare_class_is_ranked_as_well_as_its_direction_ranks_it():
    X, _, _ = normal(12_000, 6)
    y = np.random.default_rng(1).random(len(X)) < expit(3 * X[:, :2].sum(axis=1) - 11)
    model = SDRClassifier().fit(X[:2000], y[:2000])
    by_direction = roc_auc_score(y[2000:], model.transform(X[2000:])[:, 0])
    by_chances = roc_auc_score(y[2000:], model.predict_proba(X[2000:])[:, 1])
    assert by_chances > max(by_direction, 1 - by_direction) - 0.003


def subjects(count, each, seed):
    """Rows of one subject are close in x, and share a level of y that x does not explain."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), each)
    X = rng.normal(size=(count, 4))[groups] + 0.2 * rng.normal(size=(len(groups), 4))
    y = 2 * np.tanh(X[:, 0]) + rng.normal(size=count)[groups] + 0.3 * rng.normal(size=len(groups))
    return X, y, groups


@pytest.mark.parametrize(
    "model", [SDRRegressor(), KernelRegressor(), KernelRegressor(n_centers=40)], ids=str
)
def test_with_groups_the_errors_are_those_of_new_groups(model):
    X, y, groups = subjects(60, 6, 0)
    new, truth, _ = subjects(2000, 1, 1)
    blind = rms(model.fit(X, y).predict(new) - truth)
    low, high = model.fit(X, y, groups=groups).predict_interval(new).T
    assert rms(model.predict(new) - truth) < 0.95 * blind
    assert 0.83 < np.mean((low < truth) & (truth < high)) < 0.97


def test_with_groups_a_class_that_only_names_the_subject_is_not_predicted():
    X, _, groups = subjects(40, 8, 0)
    new = subjects(500, 1, 1)[0]
    assert KernelClassifier().fit(X, groups % 2).predict_proba(new).max(axis=1).mean() > 0.75
    chances = KernelClassifier().fit(X, groups % 2, groups=groups).predict_proba(new)
    assert chances.max(axis=1).mean() < 0.62


def test_a_fold_that_cannot_be_fitted_is_recorded():
    X, _, _ = normal(40, 3)
    y = np.arange(40) < 20
    X[:, 0] += 3 * y
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = SDRClassifier(1, metric="reduced").fit(X, y, groups=y)
    assert any("without one of the folds" in sentence for sentence in model.fallbacks_)
