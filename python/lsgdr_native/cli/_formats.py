"""Opens a file by its kind. Those whose columns have types are read here."""

import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._tables.names import fold, listed
from ._parquet import open_parquet
from ._source import Source, as_categories, batch_rows, numbered_names, typed_batches
from ._text import open_decoded, open_text
from ._workbook import open_workbook

_ARFF_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|[^\s'"]+)\s+)"""
_SAVE_AS = "Save it as xlsx or CSV."
_FROM_R = "In R, load it and use write.csv(table, 'table.csv', row.names = FALSE)."
_FROM_PANDAS = "pandas.read_{}(path).to_csv('table.csv', index=False) converts it."
# What a file is that is not read, and how to convert it.
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsb"), ("a binary Excel workbook", _SAVE_AS)),
    **dict.fromkeys((".rda", ".rdata", ".rds"), ("an R data file", _FROM_R)),
    **dict.fromkeys((".json", ".jsonl"), ("a JSON file", _FROM_PANDAS.format("json"))),
    **dict.fromkeys((".sas7bdat", ".xpt"), ("a SAS file", _FROM_PANDAS.format("sas"))),
    **dict.fromkeys((".h5", ".hdf5"), ("an HDF5 file", _FROM_PANDAS.format("hdf"))),
    **dict.fromkeys((".pkl", ".pickle"), ("a Python pickle", _FROM_PANDAS.format("pickle"))),
    **dict.fromkeys((".zip", ".npz"), ("an archive", "Unpack it with unzip.")),
    **dict.fromkeys((".xz", ".7z", ".rar", ".tar", ".tgz"), ("an archive", "Unpack it.")),
    **dict.fromkeys((".sqlite", ".db", ".duckdb"), ("a database", "Export the table as CSV.")),
    **dict.fromkeys((".html", ".htm", ".xml"), ("a page of markup", _SAVE_AS)),
    ".ods": ("an OpenDocument spreadsheet", _SAVE_AS),
    ".numbers": ("a Numbers spreadsheet", _SAVE_AS),
    ".dta": ("a Stata file", _FROM_PANDAS.format("stata")),
    ".sav": ("an SPSS file", _FROM_PANDAS.format("spss")),
    ".lsgdr": ("a model", "Give the table."),
}


def open_source(options: Namespace, wanted: Sequence[str]) -> Source:
    """Open ``options.data``. The header is the row that has most of the wanted names."""
    path: Path = options.data
    path.stat()
    if path.is_dir():
        return open_parquet(path)
    if not path.is_file():
        raise ValueError(f"{path} must be a regular file, since it is read more than once.")
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        kind, remedy = _UNREAD[suffix]
        raise ValueError(f"{path} is {kind}, but DATA must be CSV, TSV, Parquet or xlsx. {remedy}")
    with path.open("rb") as file:
        signature = file.read(5)
    if suffix in (".parquet", ".pq") or signature == b"PAR1\x15":
        return open_parquet(path)
    if suffix == ".arff":
        return _open_whole(path, "an ARFF file", partial(_read_arff, options.encoding))
    if suffix in _READ_WHOLE:
        return _open_whole(path, *_READ_WHOLE[suffix])
    if signature.startswith(b"PK\x03\x04") and suffix not in (".xlsx", ".xlsm"):
        raise ValueError(
            f"{path} is a zip archive. Unpack it, or name it .xlsx if it is a workbook."
        )
    opener = open_workbook if suffix in (".xlsx", ".xlsm") else open_text
    return opener(path, options, {fold(name) for name in wanted})


def _open_whole(path: Path, kind: str, read: Callable[[Path], pa.Table]) -> Source:
    try:
        table = read(path)
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise ValueError(
            f"{path} cannot be read as {kind}: {error}. Save the table as CSV."
        ) from error
    names = table.column_names
    return Source(names, lambda: typed_batches(table.to_batches(batch_rows(names))))


def _read_npy(path: Path) -> pa.Table:
    array = np.load(path, allow_pickle=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names:
        return pa.table({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise ValueError(f"its shape is {array.shape}, but must be (rows, columns)")
    return pa.table(list(array.T), numbered_names(array.shape[1]))


def _read_arff(encoding: str, path: Path) -> pa.Table:
    from sklearn.externals import _arff  # Unlike SciPy's reader, it takes strings and Unicode.

    with open_decoded(path, encoding) as stream:
        text = stream.read()
    # It has no dates, and would cut the fractions that Weka allows in an integer attribute.
    text = re.sub(_ARFF_ATTRIBUTE + r"date\b[^\r\n]*", r"\1string", text)
    content = _arff.loads(re.sub(_ARFF_ATTRIBUTE + r"integer\b", r"\1numeric", text))
    columns = {}
    for index, (name, kind) in enumerate(content["attributes"]):
        cells = [row[index] for row in content["data"]]
        column = pa.array(cells, pa.float64() if kind in ("NUMERIC", "REAL") else pa.string())
        columns[name] = as_categories(column, pa.array(kind)) if isinstance(kind, list) else column
    return pa.table(columns)


def _read_mat(path: Path) -> pa.Table:
    """Its variables side by side: a matrix X gives the columns X1, X2 and so on."""
    from scipy.io import loadmat

    arrays = {
        name: a
        for name, a in loadmat(path, squeeze_me=True).items()
        if np.ndim(a) and name[0] != "_"
    }
    plain = all(a.ndim <= 2 and a.dtype.kind in "biuf" for a in arrays.values())
    if not plain or len({len(a) for a in arrays.values()}) != 1:
        raise ValueError(f"{listed(list(arrays))} must be matrices of numbers with equal rows")
    names = [
        name if a.ndim == 1 else f"{name}{j + 1}"
        for name, a in arrays.items()
        for j in range(a[0].size)
    ]
    return pa.table(list(np.column_stack(list(arrays.values())).T), names)


def _read_feather(path: Path) -> pa.Table:
    with pa.ipc.open_file(path) as file:
        return file.read_all()


_READ_WHOLE = {
    ".npy": ("a NumPy array", _read_npy),
    ".mat": ("a MATLAB file", _read_mat),
    **dict.fromkeys((".feather", ".arrow"), ("a Feather file", _read_feather)),
}
