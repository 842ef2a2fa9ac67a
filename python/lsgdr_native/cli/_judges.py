"""For each kind of target: the predictions to compare on held-out rows, and their scores."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from .._predictors import KernelClassifier, KernelRegressor
from .._summary.calibration import (
    LEVELS,
    calibration,
    chances_by_level,
    ratios_by_level,
    survival_by_level,
)
from .._survival import concordance
from .._targets import split_censored
from . import _linear
from ._rows import Rows, fit_rows

Arrays = dict[str, np.ndarray]
_LEAST_MEAN = 1e-6  # Of the mean count. A prediction of 0 would have an infinite deviance.


class Fold(NamedTuple):
    refit: Any
    train: Rows  # With X as estimators take it, and with weights.
    test: Rows

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """The refit's own features of both parts, standardised."""
        parts = (rows.X.with_effects(self.refit._encoding) for rows in (self.train, self.test))
        return _linear.standardised(*(part.features for part in parts))


def weights_of(rows: Rows) -> np.ndarray:
    weights = rows.sample_weight
    return np.ones(len(rows.y)) if weights is None else weights / weights.mean()


@dataclass
class Judge:
    """The methods here are those for numbers."""

    estimator: Any  # Fitted to all rows.
    rows: Rows
    options: Namespace

    def predictions(self, fold: Fold) -> Arrays:
        """For the test rows, by each of the models that are compared."""
        refit, train, test = fold
        found = {"model": self._predict(refit, test)} if hasattr(refit, "predict") else {}
        constant, train = self._constant(fold), train._replace(gradients=None)
        if hasattr(refit, "transform"):
            found["directions"] = constant
            if refit.n_components_:
                kernel = fit_rows(self._kernel(), train._replace(X=refit.transform(train.X)))
                found["directions"] = self._predict(
                    kernel, test._replace(X=refit.transform(test.X))
                )
        found["no_reduction"] = self._predict(fit_rows(self._kernel(), train), test)
        return found | {"linear": self._linear(fold), "constant": constant}

    def evidence(self, fold: Fold) -> Arrays:
        """What else `scores` and `calibration` need of the test rows."""
        refit, _, test = fold
        if not hasattr(refit, "predict_quantiles") or test.y.ndim > 1:
            return {}
        return {"quantiles": refit.predict_quantiles(test.X, LEVELS, exposure=test.exposure)}

    def scores(self, truth: Rows, predicted: np.ndarray, evidence: Arrays) -> dict[str, float]:
        y, weights = truth.y, truth.sample_weight
        error = np.average((predicted - y) ** 2, 0, weights)
        variance = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights)
        unexplained = error / np.where(variance > 0, variance, np.maximum(error, 1e-300))
        return {"r2": float(1 - np.mean(unexplained)), "rmse": float(np.mean(error) ** 0.5)}

    def calibration(self, truth: Rows, predicted: Arrays, evidence: Arrays) -> dict[str, Any]:
        if "quantiles" not in evidence:
            return {}
        return {"calibration": calibration(truth.y, evidence["quantiles"], truth.sample_weight)}

    def _run_options(self) -> dict[str, Any]:
        return {"random_state": self.options.seed, "n_jobs": self.options.jobs, "verbose": False}

    def _kernel(self) -> Any:
        """The plain predictor that directions are judged by."""
        return KernelRegressor(learn_scales=False, **self._run_options())

    def _predict(self, model: Any, test: Rows) -> np.ndarray:
        return model.predict(test.X)

    def _constant(self, fold: Fold) -> np.ndarray:
        mean = np.average(fold.train.y, 0, fold.train.sample_weight)
        return np.repeat([mean], len(fold.test.y), axis=0)

    def _linear(self, fold: Fold) -> np.ndarray:
        X, new = fold.matrices()
        return _linear.least_squares(X, fold.train.y, weights_of(fold.train)).predict(new)


def _exposure_of(rows: Rows) -> np.ndarray:
    return np.ones(len(rows.y)) if rows.exposure is None else rows.exposure


def _mean_rate(rows: Rows) -> float:
    return weights_of(rows) @ rows.y / (weights_of(rows) @ _exposure_of(rows))


class CountJudge(Judge):
    def scores(self, truth: Rows, predicted: np.ndarray, evidence: Arrays) -> dict[str, float]:
        # A negative binomial has the power 0, and its means are judged as Poisson's.
        power = self.estimator._array("predictor.counts.power").item() or 1
        exposure, mean = _exposure_of(truth), _mean_rate(truth) or 1

        def deviance(rates: np.ndarray) -> float:
            rates, weights = np.maximum(rates, _LEAST_MEAN * mean), weights_of(truth) * exposure
            per_unit = mean_tweedie_deviance(
                truth.y / exposure, rates, sample_weight=weights, power=power
            )
            return per_unit * weights.mean()

        own, null = deviance(predicted / exposure), deviance(np.full(len(exposure), mean))
        return {
            "deviance": own,
            "deviance_explained": 1 - own / null if null else 0.0,
            **super().scores(truth, predicted, evidence),
        }

    def calibration(self, truth: Rows, predicted: Arrays, evidence: Arrays) -> dict[str, Any]:
        weights, exposure = weights_of(truth), _exposure_of(truth)
        rates = predicted["model"] / exposure
        levels = ratios_by_level(rates, rates, weights * truth.y, weights * exposure, truth.groups)
        levels["lower"] = np.maximum(levels["lower"], 0).tolist()
        reliability = {"reliability": {"of": "rate", **levels}}
        return super().calibration(truth, predicted, evidence) | reliability

    def _kernel(self) -> Any:
        return super()._kernel().set_params(family=self.estimator.family_)

    def _predict(self, model: Any, test: Rows) -> np.ndarray:
        return model.predict(test.X, exposure=test.exposure)

    def _constant(self, fold: Fold) -> np.ndarray:
        return _mean_rate(fold.train) * _exposure_of(fold.test)

    def _linear(self, fold: Fold) -> np.ndarray:
        (X, new), train = fold.matrices(), fold.train
        rates = _linear.rates(X, train.y, _exposure_of(train), weights_of(train), new)
        return rates * _exposure_of(fold.test)


class ClassJudge(Judge):
    """A prediction is a probability for each class."""

    def __init__(self, estimator: Any, rows: Rows, options: Namespace) -> None:
        super().__init__(estimator, rows, options)
        self._labels = np.unique(rows.y)

    def scores(self, truth: Rows, predicted: np.ndarray, evidence: Arrays) -> dict[str, float]:
        codes, weights = self._codes(truth.y), weights_of(truth)
        right = np.bincount(codes, weights * (predicted.argmax(axis=1) == codes))
        totals = np.bincount(codes, weights)
        errors = (predicted - (codes[:, None] == np.arange(len(self._labels)))) ** 2
        return {
            "accuracy": right.sum() / totals.sum(),
            "balanced_accuracy": (right[totals > 0] / totals[totals > 0]).mean(),
            # With two classes, the custom is to count one.
            "brier": np.average(errors.sum(axis=1), 0, weights) / (1 + (len(self._labels) == 2)),
        }

    def calibration(self, truth: Rows, predicted: Arrays, evidence: Arrays) -> dict[str, Any]:
        if "model" not in predicted:
            return {}
        chances, codes = predicted["model"], self._codes(truth.y)
        of, chosen = "chance of the likeliest class", chances.argmax(axis=1)
        if len(self._labels) == 2:
            of, chosen = f"chance of {self._labels[1]}", np.ones_like(codes)
        stated = chances[np.arange(len(codes)), chosen]
        return {
            "reliability": {
                "of": of,
                **chances_by_level(stated, codes == chosen, weights_of(truth)),
            }
        }

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._labels, labels)

    def _kernel(self) -> Any:
        return KernelClassifier(learn_scales=False, **self._run_options())

    def _predict(self, model: Any, test: Rows) -> np.ndarray:
        chances = np.zeros((len(test.y), len(self._labels)))  # A fold may lack a rare class.
        chances[:, self._codes(model.classes_)] = model.predict_proba(test.X)
        return chances

    def _constant(self, fold: Fold) -> np.ndarray:
        totals = np.bincount(self._codes(fold.train.y), weights_of(fold.train), len(self._labels))
        return np.tile(totals / totals.sum(), (len(fold.test.y), 1))

    def _linear(self, fold: Fold) -> np.ndarray:
        (X, new), codes = fold.matrices(), self._codes(fold.train.y)
        return _linear.probabilities(X, codes, weights_of(fold.train), len(self._labels), new)


class TimeJudge(Judge):
    """A prediction is a risk. No kernel predictor takes censored times."""

    def predictions(self, fold: Fold) -> Arrays:
        (refit, train, test), (X, new) = fold, fold.matrices()
        cox = _linear.log_hazards(X, *split_censored(train.y), weights_of(train), new)
        return {"model": refit.predict(test.X), "linear": cox, "constant": np.zeros(len(new))}

    def evidence(self, fold: Fold) -> Arrays:
        return {"survival": fold.refit.predict_survival(fold.test.X, [self._horizon()])[:, 0]}

    def scores(self, truth: Rows, predicted: np.ndarray, evidence: Arrays) -> dict[str, float]:
        return {
            "concordance": concordance(*split_censored(truth.y), predicted, truth.sample_weight)
        }

    def calibration(self, truth: Rows, predicted: Arrays, evidence: Arrays) -> dict[str, Any]:
        horizon = self._horizon()
        levels = survival_by_level(
            evidence["survival"], horizon, *split_censored(truth.y), weights_of(truth)
        )
        return {"reliability": {"of": f"chance of outlasting {horizon:.4g}", **levels}}

    def _horizon(self) -> float:
        return float(np.median(self.rows.y["time"][self.rows.y["event"]]))


class EffectJudge(Judge):
    """No row shows its effect. But y's residual is about the effect times the treatment's."""

    def predictions(self, fold: Fold) -> Arrays:
        (refit, train, test), (X, new) = fold, fold.matrices()
        return {
            "model": refit.effect(test.X),
            "linear": _linear.effects(X, *self._numbers(train), weights_of(train), new),
            "constant": np.full(len(new), refit.average_effect_),
        }

    def evidence(self, fold: Fold) -> Arrays:
        refit, train, test = fold

        def mean(values: np.ndarray) -> np.ndarray:
            kernel = KernelRegressor(family="gaussian", **self._run_options())
            return kernel.fit(train.X, values, train.sample_weight, train.groups).predict(test.X)

        (y, dose), (new_y, new_dose) = self._numbers(train), self._numbers(test)
        # A refit's level errs against its own test rows, so rows are ranked within their fold.
        ranks = np.argsort(np.argsort(refit.effect(test.X), kind="stable"))
        return {
            "y": new_y - mean(y),
            "dose": new_dose - (mean(dose) if test.propensity is None else test.propensity),
            "rank": (ranks + 0.5) / len(ranks) if refit.n_components_ else np.full(len(ranks), 0.5),
        }

    def scores(self, truth: Rows, predicted: np.ndarray, evidence: Arrays) -> dict[str, float]:
        errors = evidence["y"] - predicted * evidence["dose"]
        return {"r_loss": float(np.average(errors**2, 0, truth.sample_weight))}

    def calibration(self, truth: Rows, predicted: Arrays, evidence: Arrays) -> dict[str, Any]:
        pulls = weights_of(truth) * evidence["dose"]
        sums = pulls * evidence["y"], pulls * evidence["dose"]
        levels = ratios_by_level(evidence["rank"], predicted["model"], *sums, truth.groups)
        return {"reliability": {"of": "effect", **levels}}

    def _numbers(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The outcome and the treatment."""
        classes, arms = getattr(self.estimator, "classes_", None), self.estimator.arms_
        y = rows.y if classes is None else rows.y == classes[1]
        return y.astype(float), (
            rows.treatment if arms is None else rows.treatment == arms[1]
        ).astype(float)


def judge_of(estimator: Any, rows: Rows, options: Namespace) -> Judge:
    kind = Judge
    if options.treatment:
        kind = EffectJudge
    elif options.event:
        kind = TimeJudge
    elif hasattr(estimator, "classes_"):
        kind = ClassJudge
    elif getattr(estimator, "family_", "gaussian") != "gaussian":
        kind = CountJudge
    return kind(estimator, rows, options)
