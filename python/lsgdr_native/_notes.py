"""What Python keeps in a model file beside the core's arrays, as JSON notes."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._tables.encoding import Encoding
from ._targets import TargetCoding, is_interval

_KEY = "python"
_ENCODING_KEY = "encoding"  # What the schema does not hold, as only Python needs it.
_EARLIER_ENCODING_KEY = "command_line"  # Where the first release kept it, in the metadata.


def _to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # It has moved on since the fit, so it could not repeat the fit anyway.
    if isinstance(value, bytes):
        return os.fsdecode(value)
    if is_interval(value):
        return str(value)
    raise ValueError(
        f"Cannot save {value!r}: parameters, labels and metadata_ must be JSON values."
    )


def _stored_classes(classes: np.ndarray | None) -> dict[str, Any]:
    if classes is not None and classes.dtype.kind in "mM":  # Ticks, and their unit.
        return {"classes": classes.astype(np.int64), "classes_dtype": classes.dtype.name}
    return {"classes": classes, "classes_dtype": None if classes is None else classes.dtype.kind}


def _label_text(label: Any) -> str:
    """A class as C and C++ get it."""
    if isinstance(label, bool | np.bool_):
        return str(label).lower()
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


@dataclass
class Notes:
    params: dict[str, Any] = field(default_factory=dict)
    feature_names: Any = None  # Of the core's columns, which are the encoded ones.
    coding: TargetCoding | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    encoding: Encoding | None = None

    def attach(self, model: _core.Model) -> _core.Model:
        coding = self.coding or TargetCoding(None)
        note = {
            "params": self.params,
            "feature_names": self.feature_names,
            "target_shape": coding.shape,
            **_stored_classes(coding.classes),
            "is_duration": coding.is_duration,
            "is_censored": coding.is_censored,
            "target_names": coding.names,
            "metadata": self.metadata,
        }
        if self.encoding:
            model = model.with_note(_ENCODING_KEY, self.encoding.to_json(with_inputs=False))
        if self.encoding or self.feature_names is not None or coding.classes is not None:
            model = self._schema(model.features).attached_to(model)
        return model.with_note(_KEY, json.dumps(note, default=_to_json))

    def _schema(self, features: int) -> _core.TableSchema:
        names = self.feature_names
        names = [f"x{j}" for j in range(features)] if names is None else names
        table = (self.encoding or Encoding.without_gaps(names)).describe()
        if self.coding and self.coding.classes is not None:
            table.classes = list(map(_label_text, self.coding.classes))
        return _core.TableSchema(table)

    @classmethod
    def read(cls, model: _core.Model) -> "Notes":
        """The notes of a model. One that C++ fitted has none, but may have a schema."""
        if not model.note(_KEY):
            return cls(
                encoding=Encoding.of_model(model) if _core.TableSchema.is_in(model) else None
            )
        try:
            note = json.loads(model.note(_KEY))
            names, shape, classes = note["feature_names"], note["target_shape"], note["classes"]
            if classes is not None:
                kind = note["classes_dtype"]
                classes = np.array(classes, {"O": object, "S": bytes}.get(kind))
                classes = classes.astype(kind) if kind.startswith(("date", "time")) else classes
            fields = json.loads(model.note(_ENCODING_KEY) or "null")
            fields = fields or note["metadata"].get(_EARLIER_ENCODING_KEY)
            encoding = None
            if isinstance(fields, dict) and "inputs" in fields:
                if not _core.TableSchema.is_in(model):
                    raise ValueError("it speaks of a schema that the model lacks")
                encoding = Encoding.from_fields({**fields, "inputs": []})
                encoding.inputs = Encoding.of_model(model).inputs
            flags = {name: bool(note.get(name)) for name in ("is_censored", "is_duration")}
            shape = None if shape is None else tuple(shape)
            target_names = tuple(map(str, note.get("target_names", ())))
            return cls(
                dict(note["params"]),
                None if names is None else np.array(names, object).reshape(model.features),
                TargetCoding(shape, classes, names=target_names, **flags),
                dict(note["metadata"]),
                encoding,
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The model's Python note is damaged: {error!r}.") from error
