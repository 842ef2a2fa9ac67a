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
_ENCODING_KEY = "encoding"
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
            "classes": coding.classes,
            "classes_dtype": None if coding.classes is None else coding.classes.dtype.kind,
            "is_censored": coding.is_censored,
            "target_names": coding.names,
            "metadata": self.metadata,
        }
        if self.encoding:
            model = model.with_note(_ENCODING_KEY, self.encoding.to_json())
        return model.with_note(_KEY, json.dumps(note, default=_to_json))

    @classmethod
    def read(cls, model: _core.Model) -> "Notes":
        """The notes of a model. One that C++ fitted has none."""
        if not model.note(_KEY):
            return cls()
        try:
            note = json.loads(model.note(_KEY))
            names, shape, classes = note["feature_names"], note["target_shape"], note["classes"]
            if classes is not None:
                classes = np.array(classes, {"O": object, "S": bytes}.get(note["classes_dtype"]))
            fields = json.loads(model.note(_ENCODING_KEY) or "null")
            fields = fields or note["metadata"].get(_EARLIER_ENCODING_KEY)
            encoding = Encoding.from_fields(fields) if fields else None
            if encoding and len(encoding.features) != model.features:
                raise ValueError("the encoding does not give the model's columns")
            shape = None if shape is None else tuple(shape)
            target_names = tuple(map(str, note.get("target_names", ())))
            return cls(
                dict(note["params"]),
                None if names is None else np.array(names, object).reshape(model.features),
                TargetCoding(shape, classes, bool(note.get("is_censored")), target_names),
                dict(note["metadata"]),
                encoding,
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The model's Python note is damaged: {error!r}.") from error
