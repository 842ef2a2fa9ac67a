"""What all estimators share: a fit that changes nothing if it fails, saving and projecting."""

import inspect
import json
import os
import sys
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._batches import map_slices
from ._chunks import Source, data_in_chunks
from ._columns import Array, describe_columns, explaining_bad_cells, read_new
from ._execution import execution
from ._inputs import Rows, data_in_memory
from ._notes import Notes
from ._summary.findings import findings_of
from ._summary.layout import Summary
from ._summary.sections import sections
from ._tables.encoding import Encoding
from ._targets import TargetCoding, accuracy, as_target_array

Self = TypeVar("Self", bound="CoreEstimator")
Prepare = Callable[["CoreEstimator"], tuple[_core.Data, TargetCoding]]

# The estimator that opens each kind of model.
ESTIMATORS: dict[str, type["CoreEstimator"]] = {}


def count_from(least: int) -> Interval:
    """The constraint on an integer parameter that the core must be able to hold."""
    return Interval(Integral, least, 2**62, closed="both")


RUN_CONSTRAINTS: dict[str, list[Any]] = {
    "random_state": ["random_state", np.random.Generator],
    "n_jobs": [Integral, None],
    "verbose": ["verbose", None],
}
TARGET_CONSTRAINTS: dict[str, list[Any]] = {
    "target_type": [StrOptions({"auto", "numbers", "classes"})]
}
TABLE_CONSTRAINTS: dict[str, list[Any]] = {"missing": [StrOptions({"error", "fill"})]}
GROUP_CONSTRAINTS: dict[str, list[Any]] = {"groups": [str, None]}
COMPONENT_CONSTRAINTS: dict[str, list[Any]] = {
    "n_components": [count_from(1), StrOptions({"auto"})]
}


def core_components(n_components: int | str) -> int:
    return _core.AUTO if n_components == "auto" else int(n_components)


def _is_dask(X: Any) -> bool:
    return "dask" in sys.modules and hasattr(X, "__dask_graph__")


def in_memory(rows: Rows) -> Rows:
    """The same rows. If X is a Dask collection they are computed, together so as to stay paired."""
    if not _is_dask(rows.X):
        return rows
    from ._dask import computed

    return computed(rows)


class CoreEstimator(BaseEstimator):
    """An estimator whose fitted state is one immutable model of the core.

    A subclass sets ``_kind`` and ``_model_type``, and defines ``_options`` and ``_publish``. One
    that has the parameter ``missing`` takes frames with text, categories and missing cells.
    """

    _kind: ClassVar[str]
    _model_type: ClassVar[Any]
    _model: Any
    _coding: TargetCoding
    _encoding: Encoding | None = None
    _group_column: str | None = None  # During a fit, the column of X that holds the groups.
    _takes_times: ClassVar[bool] = False  # Whether numbers may be censored times.
    _extras: ClassVar[tuple[str, ...]] = ()  # What a chunk may hold after X, y and the weights.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_kind" in vars(cls):
            ESTIMATORS[cls._kind] = cls

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the ``locals()`` of ``__init__`` unchanged, as scikit-learn asks."""
        self.__dict__.update(
            {name: arguments[name] for name in arguments if name not in ("self", "__class__")}
        )

    def _options(self) -> Any:
        """The core's options for this estimator's parameters."""
        raise NotImplementedError

    def _inputs(self) -> Array:
        """For each of the core's columns, the number of its input. Empty if each is its own."""
        if self._encoding is None or len(self._encoding.used) == len(self._encoding.owners):
            return np.empty((0, 0))
        return np.unique(self._encoding.owners, return_inverse=True)[1].astype(float)

    def _publish(self) -> None:
        """Set the fitted attributes from the model alone, after a fit or a load."""

    def _target_type(self) -> str:
        """How to read y: "none", "numbers", "classes", "times" or "auto"."""
        return getattr(self, "target_type", "numbers")

    def _default_coding(self) -> TargetCoding:
        """The coding of y for a model that was fitted in C++."""
        classes = int(self._array("classes").item()) if self._model.has("classes") else 0
        return TargetCoding((), np.arange(classes) if classes else None)

    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows X and the target y. If that fails, the earlier fit remains.

        Weights are relative, and a row of weight zero is absent.
        """
        return self._fit(self._preparing(X, y, sample_weight))

    @staticmethod
    def _preparing(X: Any, y: Any, sample_weight: Any, **extras: Any) -> Prepare:
        """What `_fit` takes. The ``extras`` are ``groups`` or ``gradients``, and may be None."""
        given = {name: values for name, values in extras.items() if values is not None}

        def prepare(draft: CoreEstimator) -> tuple[_core.Data, TargetCoding]:
            rows = Rows(X, y, sample_weight, dict(given))
            is_named = isinstance(given.get("groups"), str)
            name = rows.extras.pop("groups") if is_named else getattr(draft, "groups", None)
            draft._group_column = name
            rows = rows.with_groups_in(name)
            if _is_dask(y) and not _is_dask(X):
                rows = rows._replace(y=y.compute())
            rows.refuse_misaligned()
            if not isinstance(draft, ScalableEstimator):
                rows = in_memory(rows)
            return draft._prepare(*rows[:3], **rows.extras)

        return prepare

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, **extras: Any
    ) -> tuple[_core.Data, TargetCoding]:
        return data_in_memory(self, Rows(X, y, sample_weight, extras))

    def _fit(self: Self, prepare: Prepare) -> Self:
        self._validate_params()
        draft = object.__new__(type(self))
        draft.__dict__.update(vars(self))
        data, coding = prepare(draft)
        name = type(self).__name__
        with (
            explaining_bad_cells(draft),
            execution(name, getattr(self, "n_jobs", 1), getattr(self, "verbose", False)) as run,
        ):
            model = _core.fit(data, draft._options(), run)
        draft.__dict__.pop("_group_column", None)
        draft._adopt(model, coding, {})
        draft._warn_about_fit()
        self.__dict__ = draft.__dict__
        return self

    def _warn_about_fit(self) -> None:
        """Warn about a fresh fit. Loading a model does not call this."""

    def _adopt(
        self, model: _core.Model, coding: TargetCoding | None, metadata: dict[str, Any]
    ) -> None:
        self._model = self._model_type(model)
        self._coding = coding or self._default_coding()
        names = getattr(self, "feature_names_in_", None)
        describe_columns(self, names, model.features, self._encoding)
        self.metadata_ = metadata
        self.__dict__.pop("classes_", None)
        if self._coding.classes is not None:
            self.classes_ = self._coding.classes
        self._publish()
        if self._encoding and self._encoding.whole_inputs:
            for name in ("feature_importances", "support", "p_values"):
                if f"{name}_" in vars(self):
                    setattr(self, f"{name}_", self._encoding.gather(name, vars(self)[f"{name}_"]))

    @property
    def encoded_names_(self) -> Array:
        """The names of the columns of ``components_``, such as ``plant=north`` for a category."""
        check_is_fitted(self)
        if self._encoding:
            return np.array(self._encoding.features, object)
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        return np.array(getattr(self, "feature_names_in_", numbered), object)

    def _array(self, name: str) -> Array:
        return self._model.array(name)

    def _vector(self, name: str) -> Array:
        return self._model.array(name).ravel()

    def _map_rows(
        self, X: Any, function: Callable[..., Array], *columns: Any, with_unknown: bool = False
    ) -> Any:
        """``function(model, rows, *columns)`` on slices of X, lazily if X is a Dask collection.

        Each of ``columns`` has an entry for each row, and is cut as X is. ``with_unknown`` adds a
        last argument: None, or a matrix with 1 for each feature of an unseen label, or of a gap in
        a column whose gaps the fit did not learn from.
        """
        if "_model" not in vars(self):
            check_is_fitted(self)
        if type(X) is not np.ndarray and _is_dask(X):
            from ._dask import map_rows

            return map_rows(self, X, function, *columns, with_unknown=with_unknown)
        rows = read_new(self, X, keeps_gaps=True)
        if not columns:
            return map_slices(self, rows, function, with_unknown=with_unknown)
        Rows(X, columns[0], None, {}).refuse_misaligned()
        arrays = [as_target_array(column) for column in columns]
        for array in arrays:
            if len(array) != rows.shape[0]:
                raise ValueError(f"y has {len(array)} rows, but X has {rows.shape[0]}.")
        return map_slices(self, rows, function, *arrays, with_unknown=with_unknown)

    def _predicted_beside(self, X: Any, y: Any, sample_weight: Any) -> list[Any]:
        """What a score needs, in memory: the predictions, y and the weights."""
        if not _is_dask(X):
            Rows(X, y, sample_weight, {}).refuse_misaligned()
            return [self.predict(X), self._coding.as_array(y), sample_weight]
        from ._dask import predicted_beside

        check_is_fitted(self)
        return predicted_beside(self, X, y, sample_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, for `lsgdr_native.load` or C++. A failure leaves the earlier file."""
        check_is_fitted(self)
        names = self.encoded_names_ if hasattr(self, "feature_names_in_") else None
        # A subclass's model opens as the library's own class, so it has that one's parameters.
        params = {name: getattr(self, name) for name in ESTIMATORS[self._kind]._get_param_names()}
        notes = Notes(params, names, self._coding, self.metadata_, self._encoding)
        notes.attach(self._model).save(os.fsencode(path))

    @classmethod
    def _from_model(cls: type[Self], model: _core.Model) -> Self:
        notes = Notes.read(model)
        estimator = cls()
        known = estimator.get_params(deep=False)
        estimator.set_params(**{name: v for name, v in notes.params.items() if name in known})
        if notes.feature_names is not None:
            estimator.feature_names_in_ = notes.feature_names
        estimator._encoding = notes.encoding
        estimator._adopt(model, notes.coding, notes.metadata)
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_model"] = self._model.to_bytes()
            state["_coding"] = tuple(vars(self._coding).values())
            state["_encoding"] = self._encoding and self._encoding.to_json()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle take their defaults.
        super().__setstate__({**_default_parameters(type(self)), **state})
        if "_model" in state:
            model = _core.Model.from_bytes(bytes(state["_model"]))
            fields = json.loads(state.get("_encoding") or "null")
            self._encoding = fields and Encoding.from_fields(fields)
            self._adopt(model, TargetCoding(*state["_coding"]), self.metadata_)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "fill"
        tags.target_tags.required = self._target_type() != "none"
        return tags


def _default_parameters(estimator_type: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator_type).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


class ScalableEstimator(CoreEstimator):
    """An estimator that fits in a few passes, and so takes chunks and Dask collections too."""

    def fit_chunks(self: Self, source: Source) -> Self:
        """Fit to data that need not fit in memory.

        ``source`` is a list of chunks, or a function that starts them afresh: it is read several
        times, and must give the same rows in the same order. A chunk is a tuple ``(X, y)`` or
        ``(X, y, sample_weight)`` of anything that ``fit`` takes. If it takes groups and an
        exposure, they may follow the weights, which may be None.
        """
        return self._fit(lambda draft: data_in_chunks(draft, source))

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, **extras: Any
    ) -> tuple[_core.Data, TargetCoding]:
        if not _is_dask(X):
            return super()._prepare(X, y, sample_weight, **extras)
        from ._dask import data_on_cluster

        return data_on_cluster(self, Rows(X, y, sample_weight, extras))


class GroupedEstimator(ScalableEstimator):
    """A scalable estimator whose rows may come in groups."""

    _extras: ClassVar[tuple[str, ...]] = ("groups",)

    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to the rows X and the target y. If that fails, the earlier fit remains.

        Weights are relative, and a row of weight zero is absent. ``groups`` has a label of any
        type for each row, such as a patient's: the groups, not the rows, then count as independent.
        It may also be the name of the column of X that holds them, which is then no input.
        """
        return self._fit(self._preparing(X, y, sample_weight, groups=groups))


class Regressor(RegressorMixin):
    """scikit-learn's mixin for a `CoreEstimator`, with a score that takes what ``fit`` takes."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        from sklearn.metrics import r2_score

        predicted, y, weights = self._predicted_beside(X, y, sample_weight)
        return r2_score(y, predicted, sample_weight=weights)


class Classifier(ClassifierMixin):
    """scikit-learn's mixin for a `CoreEstimator`, with a score that takes what ``fit`` takes."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        predicted, y, weights = self._predicted_beside(X, y, sample_weight)
        return accuracy(y, predicted, weights)


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CoreEstimator):
    """An estimator whose model holds directions."""

    _model_type: ClassVar[Any] = _core.Projection

    def _publish(self) -> None:
        super()._publish()
        self.components_ = self._array("components")
        self.mean_ = self._vector("mean")
        self.eigenvalues_ = self._vector("eigenvalues")
        self.feature_importances_ = self._vector("importances")
        self.n_components_ = self._n_features_out = len(self.components_)

    def transform(self, X: Any) -> Any:
        """Project rows on the directions: ``(X - mean_) @ components_.T``."""
        return self._map_rows(X, _transform)

    def summary(self) -> Summary:
        """k and its evidence, the loadings by name, the inputs ranked, and any cautions.

        Print it, or leave it as the value of a notebook's cell.
        """
        check_is_fitted(self)
        return Summary(sections(findings_of(self)))


def _transform(model: _core.Projection, X: _core.Table) -> Array:
    return model.transform(X)
