"""Diffusion maps that follow the gradient learned from a few labelled rows."""

import warnings
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_array

from . import _core
from ._base import TARGET_CONSTRAINTS, CoreEstimator, _transform, core_components, count_from
from ._cautions import warn_about_fallbacks
from ._gradient_learning import COUNT, LEARNING_CONSTRAINTS, Count, Tuned, learning_options
from ._inputs import Array, check_weights, check_x, to_table
from ._targets import (
    MOST_INTEGER_CLASSES,
    TargetCoding,
    as_target_array,
    distinct_labels,
    resolve_target_type,
)


class GradientDiffusionMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CoreEstimator):
    """Nonlinear coordinates for all rows, led by the gradient learned from the labelled ones.

    They come from a random walk that is slow to cross the contours of the learned function, so the
    leading ones follow both the shape of the data and y.

    Parameters
    ----------
    n_components : int
        The number of coordinates, k.
    difference : {"symmetric", "one_sided", "none"}
        The change of the function between two rows is estimated by the mean of their gradients, or
        by each in turn. "none" gives a plain diffusion map, which needs no y.
    n_neighbors : int or "auto"
        The rows that each row links to. "auto" takes all of up to 1,000 rows, or else 64.
    adaptive : bool
        Widen the affinity at rows that it would cut off, which would each take a coordinate.
    standardize : bool
        Measure the columns of X in standard deviations. Use it when their units differ.
    lambda_f
        As for `GradientLearningRegressor`.
    lambda_gradient
        As for `GradientLearningRegressor`.
    kernel_width
        As for `GradientLearningRegressor`.
    bandwidth
        As for `GradientLearningRegressor`.
    n_refits
        As for `GradientLearningRegressor`.
    target_type : {"auto", "numbers", "classes"}
        "auto" reads strings, booleans, categoricals, integers with at most 10 values, and whole
        numbers from -1 up as classes.
    random_state
        As for `GradientLearningRegressor`.
    n_jobs
        As for `GradientLearningRegressor`.
    verbose
        As for `GradientLearningRegressor`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, k)
        The coordinates of the fitted rows, without those of weight zero.
    eigenvalues_ : ndarray of shape (k,)
        Of the walk, decreasing and without the leading 1.
    n_components_ : int
    """

    _kind = "gradient_diffusion_map"
    _model_type = _core.DiffusionModel
    _parameter_constraints: dict[str, list[Any]] = {
        "n_components": [count_from(1)],
        "difference": [StrOptions({"symmetric", "one_sided", "none"})],
        "n_neighbors": COUNT,
        "adaptive": ["boolean"],
        **LEARNING_CONSTRAINTS,
        **TARGET_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        difference: Literal["symmetric", "one_sided", "none"] = "symmetric",
        n_neighbors: Count = "auto",
        adaptive: bool = True,
        standardize: bool = False,
        lambda_f: Tuned = "auto",
        lambda_gradient: Tuned = "auto",
        kernel_width: Tuned = "auto",
        bandwidth: Tuned = "auto",
        n_refits: int = 0,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _target_type(self) -> str:
        return "none" if self.difference == "none" else self.target_type

    def _options(self) -> _core.DiffusionOptions:
        options = _core.DiffusionOptions()
        options.components = self.n_components
        options.difference = getattr(_core.Difference, self.difference)
        options.neighbours = core_components(self.n_neighbors)
        options.adaptive = self.adaptive
        options.gradient = learning_options(self)
        return options

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "GradientDiffusionMap":
        """Fit to all rows of X. An unlabelled row has NaN in y or, for classes, -1 or None."""
        return super().fit(X, y, sample_weight)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, **extras: Any
    ) -> tuple[_core.Data, TargetCoding]:
        if self.difference == "none":
            return super()._prepare(X, None, sample_weight)
        X = check_x(self, X, reset=True)
        weights = check_weights(sample_weight, X.shape[0])
        if weights is None:
            weights = np.ones(X.shape[0])
        values, classes = _code_partial_target(self.target_type, y, weights)
        chunk = _core.Chunk(to_table(X), values, weights)
        coding = TargetCoding(values.shape[1:], classes)
        return _core.Data(chunk, coding.class_count), coding

    def _publish(self) -> None:
        self.embedding_ = self._array("embedding")
        self.eigenvalues_ = self._vector("eigenvalues")
        self.n_components_ = self._n_features_out = len(self.eigenvalues_)
        self.converged_ = self._model.converged

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=5)
        if not self.converged_:
            message = "The eigenvectors did not converge. More n_neighbors would help."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        elif self.eigenvalues_[0] > 1 - 1e-10:
            message = (
                "The graph falls into pieces, so the leading coordinates only tell the pieces"
                " apart. Raise n_neighbors to join them, or n_components to see within them."
            )
            warnings.warn(message, UserWarning, stacklevel=5)

    def transform(self, X: Any) -> Any:
        """The coordinates of any rows: shape (n, k)."""
        return self._map_rows(X, _transform)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the coordinates of X."""
        self.fit(X, y, sample_weight)
        return self.embedding_.copy() if sample_weight is None else self.transform(X)


def _marks_classes(values: Array) -> bool:
    """Whether y is class numbers with -1 for the unlabelled rows, as scikit-learn has them."""
    if values.dtype.kind not in "if" or values.size != len(values) or values.size == 0:
        return False
    distinct = np.unique(values)
    if distinct[0] != -1 or (distinct != np.round(distinct)).any():
        return False
    return values.dtype.kind == "i" or 2 < len(distinct) <= MOST_INTEGER_CLASSES + 1


def _is_label(value: Any, minus_one_too: bool) -> bool:
    if isinstance(value, str):
        return not (minus_one_too and value == "-1")
    # NaN and pandas's NA do not equal themselves, so their text is compared.
    return str(value) not in ("None", "nan", "<NA>") and not (minus_one_too and value == -1)


def _labelled(values: Array, minus_one_too: bool) -> Array:
    rows = values.reshape(len(values), -1).tolist()
    return np.array([all(_is_label(value, minus_one_too) for value in row) for row in rows], bool)


def _code_partial_target(target_type: str, y: Any, weights: Array) -> tuple[Array, Array | None]:
    """y as the core reads it, with NaN for the unlabelled rows, and its classes if it has any."""
    values = as_target_array(y)
    if len(values) != len(weights):
        raise ValueError(f"y has {len(values)} rows, but X has {len(weights)}.")
    if target_type == "auto" and _marks_classes(values):
        target_type = "classes"
    present = values[_labelled(values, minus_one_too=False)] if values.dtype == object else y
    target_type = resolve_target_type(target_type, present)
    if target_type != "numbers":
        known = _labelled(values, minus_one_too=target_type == "classes") & (weights > 0)
        classes = distinct_labels(target_type, values[known], None)
        if classes is not None:
            if len(classes) < 2:
                raise ValueError(
                    f"y has one class or none, {classes.tolist()}, in the labelled samples whose"
                    " weight is not zero, but must have at least two. -1 marks a row as unlabelled."
                )
            codes = np.full(len(values), np.nan)
            codes[known] = np.searchsorted(classes, values[known].ravel())
            return codes, classes
    numbers = check_array(
        y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
    )
    return np.require(numbers, requirements="A"), None
