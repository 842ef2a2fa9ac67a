"""Streams a Parquet file, or a folder of them as one table."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from .._tables.names import listed
from ._source import Source, as_categories, batch_rows, typed_batches

_Parts = dict[Path, dict[str, Any]]  # For each file, the cells that its folders' names give it.


def open_parquet(path: Path) -> Source:
    parts, keys = _find_parts(path) if path.is_dir() else ({path: {}}, pa.schema([]))
    stored, declared = _schemas(parts)
    added = [key for key in keys if key.name not in stored.names]
    names = [*stored.names, *(key.name for key in added)]
    # Parquet gives categories back as such only if their labels are text.
    labels = {
        name: _labels(parts, stored.field(name))
        for name in declared
        if not pa.types.is_dictionary(stored.field(name).type)
    }

    def batches() -> Iterator[pa.RecordBatch]:
        for part, cells in parts.items():
            for batch in _read(part, stored, batch_rows(names)):
                columns = [
                    as_categories(column, labels[name], declared[name])
                    if name in labels
                    else column
                    for name, column in zip(stored.names, batch.columns, strict=True)
                ]
                for key in added:
                    columns.append(pa.repeat(pa.scalar(cells.get(key.name), key.type), len(batch)))
                yield pa.record_batch(columns, names=names)

    return Source(names, lambda: typed_batches(batches()))


def _open(path: Path) -> Any:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is not a Parquet file: {error}") from error


def _read(path: Path, schema: pa.Schema, rows: int) -> Iterator[pa.RecordBatch]:
    with _open(path) as file:
        for batch in file.iter_batches(rows, use_threads=False):
            yield batch if batch.schema == schema else batch.select(schema.names).cast(schema)


def _find_parts(folder: Path) -> tuple[_Parts, pa.Schema]:
    """Its files, with part.2 before part.10, and the columns in names such as year=2024."""
    from pyarrow import dataset

    try:
        found = dataset.dataset(folder, format="parquet", partitioning="hive")
    except pa.ArrowInvalid as error:
        raise ValueError(f"{folder} is a folder, and so must hold only Parquet: {error}") from error
    parts = {
        Path(part.path): dataset.get_partition_keys(part.partition_expression)
        for part in found.get_fragments()
    }
    if not parts:
        raise ValueError(f"{folder} is a folder, and so must hold Parquet files, but has none.")
    keys = pa.schema(key for key in found.schema if any(key.name in c for c in parts.values()))
    order = sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
    return {path: parts[path] for path in order}, keys


def _schemas(parts: _Parts) -> tuple[pa.Schema, dict[str, bool]]:
    """The types that suit all files, and whether each column of categories is ordered."""
    schemas: list[pa.Schema] = []
    declared = {}
    for path in parts:
        with _open(path) as file:
            schemas.append(file.schema_arrow)
            if written := (file.metadata.metadata or {}).get(b"ARROW:schema"):
                for column in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written))):
                    if pa.types.is_dictionary(column.type):
                        declared[column.name] = column.type.ordered
        if odd := sorted({*schemas[0].names} ^ {*schemas[-1].names}):
            raise ValueError(
                f"Only one of {next(iter(parts))} and {path} has {listed(odd)}, but the files of a"
                " folder must have the same columns."
            )
    if len(schemas) == 1:
        return schemas[0], declared
    try:
        return pa.unify_schemas(schemas, promote_options="permissive"), declared
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise ValueError(f"The files of a folder must have the same types: {error}.") from error


def _labels(parts: _Parts, column: pa.Field) -> pa.Array:
    """Ascending, since the file does not keep their declared order."""
    found = pa.array([], column.type)
    for path in parts:
        with _open(path) as file:
            for batch in file.iter_batches(columns=[column.name], use_threads=False):
                found = pa.concat_arrays([found, batch.column(0).cast(column.type)]).unique()
    return found.drop_null().sort()
