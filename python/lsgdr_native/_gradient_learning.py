"""Regression and classification that learn a function together with its gradient."""

import warnings
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import (
    COMPONENT_CONSTRAINTS,
    RUN_CONSTRAINTS,
    Classifier,
    Reducer,
    Regressor,
    core_components,
    count_from,
)
from ._cautions import warn_about_fallbacks
from ._execution import seed_from
from ._inputs import Array

Tuned = float | Literal["auto"]
Count = int | Literal["auto"]

_TUNED = [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})]
COUNT = [count_from(1), StrOptions({"auto"})]
LEARNING_CONSTRAINTS: dict[str, list[Any]] = {
    "lambda_f": _TUNED,
    "lambda_gradient": _TUNED,
    "kernel_width": _TUNED,
    "bandwidth": _TUNED,
    "n_refits": [count_from(0)],
    "standardize": ["boolean"],
    **RUN_CONSTRAINTS,
}
# A square block of doubles with this many rows takes 4 GiB.
_MOST_BLOCK_ROWS = 23_170


def learning_options(estimator: Any) -> _core.GradientLearningOptions:
    """The core's options for the parameters in `LEARNING_CONSTRAINTS`."""
    options = _core.GradientLearningOptions()
    for name in ("lambda_f", "lambda_gradient", "kernel_width", "bandwidth"):
        if getattr(estimator, name) != "auto":
            setattr(options, name, getattr(estimator, name))
    options.refits = estimator.n_refits
    options.standardise = estimator.standardize
    options.seed = seed_from(estimator.random_state)
    return options


class _GradientLearner(Reducer):
    _model_type = _core.GradientLearningModel
    _parameter_constraints: dict[str, list[Any]] = {
        **COMPONENT_CONSTRAINTS,
        **LEARNING_CONSTRAINTS,
        "debias": ["boolean"],
        "importance": [StrOptions({"auto", "rkhs", "gop"})],
        "n_centers": COUNT,
        "n_neighbors": COUNT,
        "n_folds": [count_from(2)],
        "tol": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        n_components: Count = "auto",
        *,
        lambda_f: Tuned = "auto",
        lambda_gradient: Tuned = "auto",
        kernel_width: Tuned = "auto",
        bandwidth: Tuned = "auto",
        n_refits: int = 0,
        standardize: bool = False,
        debias: bool = True,
        importance: Literal["auto", "rkhs", "gop"] = "auto",
        n_centers: Count = "auto",
        n_neighbors: Count = "auto",
        n_folds: int = 5,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.GradientLearningOptions:
        options = learning_options(self)
        options.components = core_components(self.n_components)
        options.debias = self.debias
        options.importance = getattr(_core.Importance, self.importance)
        options.centres = core_components(self.n_centers)
        options.neighbours = core_components(self.n_neighbors)
        options.folds = self.n_folds
        options.tolerance = self.tol
        return options

    def _publish(self) -> None:
        super()._publish()
        self.lambda_f_ = self._array("lambda_f").item()
        self.lambda_gradient_ = self._array("lambda_gradient").item()
        self.kernel_width_ = self._array("kernel_width").item()
        self.bandwidth_ = self._array("bandwidth").item()
        self.cv_function_ = self._array("tuning.function")
        self.cv_gradient_ = self._array("tuning.gradient")
        self.n_iter_ = int(self._array("iterations").item())
        self.converged_ = self._model.converged

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4)
        if not self.converged_:
            warnings.warn(
                f"The solver did not reach tol={self.tol}. Raise tol, or the penalties from"
                f" lambda_f={self.lambda_f_:.3g} and lambda_gradient={self.lambda_gradient_:.3g}.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def gradient(self, X: Any) -> Any:
        """The learned gradient at each row, in the units of X and y: shape (n, d).

        For two classes it is that of the log-odds of ``classes_[1]``. For several targets, or for
        each of more classes against the rest, the shape is (n, outputs, d).
        """
        return self._map_rows(X, _gradient)

    @property
    def gop_factor_(self) -> Array:
        """F such that the gradient outer product is ``F.T @ F``, with at most min(n, d) rows."""
        check_is_fitted(self)
        return self._model.outer_product_factor()

    def gradient_outer_product(self, features: Any = None) -> Array:
        """The mean outer product of the gradients at the fitted rows, summed over the outputs.

        ``features`` picks its rows and columns by position, name or mask. By default it is whole.
        """
        columns = self._columns(features)
        return self._model.outer_product(columns)

    def dependence_graph(self, features: Any = None, ridge: float = 0.1) -> Array:
        """Partial correlations between the features' partial derivatives, with a zero diagonal.

        An edge links features that act on y together. It says nothing about the law of X.
        ``ridge`` times the largest eigenvalue is added to the outer product before it is inverted:
        a larger one gives weaker edges. ``features`` picks a block of the whole graph.
        """
        columns = self._columns(features)
        return self._model.dependence_graph(columns, ridge)

    def _columns(self, features: Any) -> list[int]:
        check_is_fitted(self)
        columns = np.arange(self.n_features_in_)
        if features is not None:
            picked = np.asarray(features)
            if picked.ndim == 1 and picked.dtype.kind in "OUT":
                names = dict(zip(getattr(self, "feature_names_in_", ()), columns, strict=False))
                if unknown := [name for name in picked.tolist() if name not in names]:
                    raise ValueError(f"features holds {unknown[0]!r}, but X had no such column.")
                picked = np.array([names[name] for name in picked])
            elif picked.dtype == bool and picked.shape == columns.shape:
                picked = columns[picked]
            if picked.ndim != 1 or picked.dtype.kind not in "iu" or len(picked) == 0:
                raise ValueError(
                    f"features is {features!r}, but must pick at least one column by a list of"
                    f" positions or names, or by a mask of length {len(columns)}."
                )
            columns = picked
        if len(columns) > _MOST_BLOCK_ROWS:
            raise ValueError(
                f"A matrix over {len(columns)} features would need more than 4 GiB of memory. Pick"
                f" at most {_MOST_BLOCK_ROWS} with `features`, or use gop_factor_."
            )
        return columns.tolist()


class GradientLearningRegressor(MultiOutputMixin, Regressor, _GradientLearner):
    """Learns E[y | x] and its gradient, and from these the directions and features that matter.

    It suits tables with far more columns than rows, and works on long ones too.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k. "auto" cuts the eigenvalues at their steepest fall.
    lambda_f, lambda_gradient : float or "auto"
        The penalties on the function and on its gradient. "auto" cross-validates.
    kernel_width : float or "auto"
        Of the Gaussian kernel, in median distances between rows. "auto" is cross-validated along
        with ``lambda_f``, and is 1 if that is given.
    bandwidth : float or "auto"
        How far the Taylor expansion about a row reaches, in the same unit. "auto" is
        cross-validated along with ``lambda_gradient``, and is 0.25 if that is given.
    n_refits : int
        How often to fit again in the metric of the last fit's gradients. With more rows than
        columns, 2 usually sharpens both the directions and the predictions.
    standardize : bool
        Measure the columns of X and y in standard deviations. Use it when their units differ, and
        not when their scale carries information, as in gene expression.
    debias : bool
        Fit the function once more to the rows alone, which undoes the smoothing by the bandwidth.
        It changes the predictions only.
    importance : {"auto", "rkhs", "gop"}
        Rank features by the RKHS norm of their partial derivative, or by its mean square. "auto"
        takes the mean square if there are more rows than columns.
    n_centers : int or "auto"
        The number of rows that carry kernels. "auto" takes 500, falling to 200 on long data.
    n_neighbors : int or "auto"
        The rows that each expansion predicts. "auto" takes all of up to 600 rows, or else 15.
    n_folds : int
        Of the cross-validation. On large data, only the first few are used.
    tol : float
        The solver stops when the objective is within about ``tol ** 2`` of its least value.
    random_state : int, Generator, RandomState or None
        Picks the folds, centres and groups of rows.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    components_ : ndarray of shape (k, d)
        The leading eigenvectors of the gradient outer product, each with its largest entry
        positive. With ``standardize``, they are then divided by the standard deviations.
    mean_ : ndarray of shape (d,)
    n_components_ : int
    eigenvalues_ : ndarray of shape (d,)
        Of the outer product. With ``standardize``, it is that of the standardised X and y.
    feature_importances_ : ndarray of shape (d,)
        As ``importance`` says, scaled to sum to 1.
    gop_factor_ : ndarray of shape (r, d)
    lambda_f_, lambda_gradient_, kernel_width_, bandwidth_ : float
    cv_function_, cv_gradient_ : ndarray of shape (trials, 3)
        The width, penalty and held-out loss of each setting tried.
    n_iter_ : int
        The iterations of conjugate gradients in the last fit.
    converged_ : bool
    """

    _kind = "gradient_regressor"

    def predict(self, X: Any) -> Any:
        """The learned function at each row, shaped as y was."""
        check_is_fitted(self)
        return self._map_rows(X, partial(_predict_numbers, self._coding.shape == ()))

    def inverse_regression_covariance(self, features: Any = None) -> Array:
        """The covariance of E[x | y] that the outer product G implies: ``S @ G @ S / var(y)``.

        S is the covariance of X. The identity holds for a linear model with Gaussian x and noise,
        and fails in general: for ``y = x ** 2`` the true matrix is zero.
        """
        columns = self._columns(features)
        return self._model.inverse_regression_covariance(columns)


class GradientLearningClassifier(Classifier, _GradientLearner):
    """Learns the log-odds and their gradient, and the directions and features that matter.

    With more than two classes, each is learned against the rest. The parameters and attributes are
    those of `GradientLearningRegressor`, with ``classes_``.
    """

    _kind = "gradient_classifier"

    def _target_type(self) -> str:
        return "classes"

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        check_is_fitted(self)
        return self._map_rows(X, partial(_predict_labels, self.classes_))

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of ``classes_``: shape (n, classes)."""
        return self._map_rows(X, _predict_probabilities)


def _gradient(model: _core.GradientLearningModel, X: _core.Table) -> Array:
    gradients = model.gradient(X)
    outputs = gradients.shape[1] // model.features
    return gradients if outputs == 1 else gradients.reshape(-1, outputs, model.features)


def _predict_numbers(flat: bool, model: _core.GradientLearningModel, X: _core.Table) -> Array:
    values = model.predict(X)
    return values[:, 0] if flat and values.shape[1] == 1 else values


def _predict_labels(classes: Array, model: _core.GradientLearningModel, X: _core.Table) -> Array:
    return classes[model.predict(X)[:, 0].astype(int)]


def _predict_probabilities(model: _core.GradientLearningModel, X: _core.Table) -> Array:
    return model.predict_probabilities(X)
