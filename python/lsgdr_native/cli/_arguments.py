"""The options of the command. Nothing here may import NumPy."""

import argparse
import codecs
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ._methods import METHODS

_EXAMPLES = """examples:
  lsgdr fit data.csv --target strength --model strength.lsgdr --report report.html
  lsgdr predict strength.lsgdr new.csv --output predicted.csv
  lsgdr fit --help"""
_DATA = "a CSV, TSV, Parquet or xlsx file with a header, or a folder of Parquet files"
_MISSING = ("drop", "fill", "error")


class UsageError(Exception):
    """The words of the command are wrong, whatever the files hold."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def _whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(
                f"{text!r} must be a whole number from {least} to {2**32 - 1}"
            )
        return int(text)

    return convert


def _components(text: str) -> int | str:
    return text if text == "auto" else _whole(1)(text)


def _folds(text: str) -> int:
    return 0 if text == "0" else _whole(2)(text)


def _list_of(convert: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: [convert(part.strip()) for part in text.split(",")]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _share(text: str) -> float:
    if not 0 < _number(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} must be a number between 0 and 1, such as 0.9")
    return float(text)


def _time(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} must be a time of 0 or more")
    return float(text)


def _bounds(text: str) -> tuple[str, list[float]]:
    name, _, ends = text.rpartition("=")
    low, _, high = ends.partition(":")
    if not -math.inf < _number(low) < _number(high) < math.inf:
        raise argparse.ArgumentTypeError(
            f"{text!r} must be NAME=LOW:HIGH or LOW:HIGH, with LOW < HIGH"
        )
    return name, [float(low), float(high)]


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} must be one character, 'tab' or 'space'")
    return text


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
        return codecs.lookup(text).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known encoding") from None


def _add_fit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    add = parser.add_argument_group(
        "columns (repeat an option, join names by commas, or give a pattern such as 'nm*')"
    ).add_argument
    for flags, text in (
        (["-t", "--target"], "the column to explain, or several columns of numbers"),
        (["--gradients"], "for active-subspace: the target's derivative along each input"),
        (["--adjust-for"], "inputs that get a term and an effect of their own, and no loading"),
        (["--ignore"], "columns to leave out"),
        (["--categorical"], "columns to read as categories, whatever they look like"),
        (["--numeric"], "columns to read as numbers, whatever they look like"),
    ):
        add(*flags, action="append", default=[], metavar="NAME", help=text)
    add("--weights", metavar="NAME", help="a column of row weights")
    add("--group", metavar="NAME", help="a column that labels related rows, such as a patient's")
    add(
        "--event",
        metavar="NAME[=CODE]",
        help="the target is a time, censored unless this column is 1, true or CODE",
    )
    add(
        "--exposure",
        metavar="NAME",
        help="the time, area or number at risk over which the target was counted",
    )
    add(
        "--treatment",
        metavar="NAME",
        help="a column of two arms or of doses: find its effect, and what that varies with",
    )
    add("--control", metavar="ARM", help="the arm to compare with (default: the first in order)")
    add(
        "--propensity",
        metavar="NAME|NUMBER",
        help="the known chance of the treated arm, or mean dose, as in a trial",
    )
    add(
        "--target-type",
        choices=("auto", "numbers", "classes"),
        default="auto",
        help="auto reads text, and whole numbers with two values, as classes",
    )
    add(
        "--missing",
        choices=_MISSING,
        default="fill",
        help="for a row with a missing input: leave it out, fill in the mean, or stop"
        " (default: fill)",
    )

    add = parser.add_argument_group("method").add_argument
    add(
        "-m",
        "--method",
        type=str.lower,
        choices=METHODS,
        default="adaptive",
        metavar="METHOD",
        help=f"{', '.join(METHODS)} (default: adaptive)",
    )
    add(
        "-k",
        "--components",
        type=_components,
        default="auto",
        metavar="K",
        help="the number of directions (default: auto)",
    )
    add(
        "--directions",
        choices=("linear", "curved"),
        help="curved makes each direction a sum of one curve for each input (default: linear)",
    )
    add(
        "--family",
        type=lambda text: text.lower().replace("-", "_"),
        choices=("auto", "gaussian", "poisson", "negative_binomial", "tweedie"),
        metavar="FAMILY",
        help="gaussian, or for counts and amounts poisson, negative_binomial or tweedie"
        " (default: the evidence decides)",
    )
    add(
        "--loadings",
        choices=("auto", "sparse", "dense"),
        help="whether few inputs matter or many, as in spectra (default: the evidence decides)",
    )
    add(
        "--warp-inputs",
        action="store_true",
        help="learn an increasing function of each input, so that fewer directions may do",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other parameter of the estimator, such as n_centers=200",
    )
    add(
        "--bounds",
        type=_bounds,
        action="append",
        default=[],
        metavar="[NAME=]LOW:HIGH",
        help="for active-subspace: an input's range, or without NAME that of all the others",
    )
    add(
        "--folds",
        type=_folds,
        default=5,
        metavar="N",
        help="folds for held-out quality (default: 5); 0 skips it",
    )
    add("--seed", type=_whole(0), default=0, metavar="N", help="for random choices (default: 0)")
    add("--jobs", type=_whole(1), metavar="N", help="threads (default: all)")

    add = parser.add_argument_group("output").add_argument
    add("--model", type=Path, metavar="FILE", help="save the model, for transform and predict")
    add("--report", type=Path, metavar="FILE.html", help="write a page with the pictures")
    add("--json", action="store_true", help="print one JSON object in place of the tables")


def _add_apply(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from `lsgdr fit --model` or from Python")
    add("data", type=Path, metavar="DATA", help=_DATA)
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a .csv, .tsv, .parquet or .xlsx file (default: CSV on stdout)",
    )
    add(
        "--missing",
        choices=_MISSING,
        help="for a row with a missing input: give no result, fill in the mean, or stop"
        " (default: as in the fit)",
    )


def _add_predict(parser: argparse.ArgumentParser) -> None:
    _add_apply(parser)
    add = parser.add_argument
    add(
        "--interval",
        type=_share,
        nargs="?",
        const=0.9,
        metavar="COVERAGE",
        help="add an interval that holds the target, or the effect, this often (default: 0.9; an"
        " effect always has one, by default of 0.95)",
    )
    add(
        "--exposure",
        metavar="NAME|NUMBER",
        help="for counts and amounts: what to predict them over (default: the fit's column)",
    )
    add("--explain", action="store_true", help="add each input's contribution to each prediction")
    add(
        "--bands",
        type=_whole(1),
        metavar="N",
        help="with --explain: join the inputs in N runs of neighbours, as suits a spectrum",
    )
    add(
        "--familiarity",
        action="store_true",
        help="add a p-value that a row is like those of the fit, and the column to blame if not",
    )
    for option, convert, name, text in (
        ("--quantiles", _share, "LEVEL", "add these quantiles of the target, such as 0.1,0.5,0.9"),
        ("--times", _time, "TIME", "for censored times: add the chance of outlasting each"),
    ):
        add(
            option,
            type=_list_of(convert),
            action="extend",
            default=[],
            metavar=f"{name},...",
            help=text,
        )


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show progress on stderr (default: for long steps on a terminal)",
    )
    add = parser.add_argument_group("reading DATA (seldom needed)").add_argument
    add("--delimiter", type=_delimiter, metavar="CHAR", help="what separates the cells")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add(
        "--encoding",
        type=_encoding,
        default="utf-8",
        metavar="NAME",
        help="such as cp1252 or utf-16 (default: utf-8)",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header-row", type=_whole(1), metavar="ROW", help="the row with the names, from 1")
    add("--no-header", action="store_true", help="name the columns V1, V2, ...: every row is data")
    add(
        "--skip-rows",
        type=_list_of(_whole(1)),
        action="extend",
        default=[],
        metavar="ROW,...",
        help="rows to leave out, numbered as in a spreadsheet",
    )
    add(
        "--na",
        action="append",
        metavar="WORD",
        help="a word that marks a missing cell, in place of NA, N/A, NaN, null and #N/A;"
        " may be repeated",
    )


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="lsgdr",
        description="Find the few directions of a table that matter for a target.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lsgdr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    apply_usage = "MODEL DATA [-o FILE] [options]"
    for name, add_options, usage, text in (
        ("fit", _add_fit, "DATA --target NAME [options]", "find the directions that matter"),
        ("transform", _add_apply, apply_usage, "add the directions' values to new rows"),
        ("predict", _add_predict, apply_usage, "add predictions to new rows"),
    ):
        command = commands.add_parser(
            name, help=text, description=f"{text.capitalize()}.", usage=f"%(prog)s {usage}"
        )
        add_options(command)
        _add_shared(command)
    arguments = parser.parse_args(argv)
    if arguments.no_header and arguments.header_row:
        raise UsageError("--no-header and --header-row contradict each other.")
    if arguments.command == "fit":
        _check_fit(arguments)
    elif arguments.command == "predict" and arguments.bands and not arguments.explain:
        raise UsageError("--bands needs --explain.")
    return arguments


def _check_fit(arguments: argparse.Namespace) -> None:
    method = METHODS[arguments.method]
    if method.needs_target and not arguments.target:
        raise UsageError("fit needs --target NAME: the column to explain.")
    if arguments.target and not method.needs_target:
        raise UsageError(f"--method {arguments.method} takes no --target: use --ignore.")
    if arguments.event and not method.for_times:
        raise UsageError("--event needs --method adaptive or adaptive-sdr.")
    if arguments.treatment and not method.for_effects:
        raise UsageError("--treatment needs --method adaptive.")
    for option in ("control", "propensity"):
        if getattr(arguments, option) and not arguments.treatment:
            raise UsageError(f"--{option} needs --treatment NAME.")
    if arguments.treatment and arguments.event:
        raise UsageError("--treatment takes no censored times: --adjust-for gives a hazard ratio.")
    names_family = arguments.family not in (None, "auto")
    numbers = arguments.event or arguments.exposure or names_family or method.takes_only_numbers
    if numbers and arguments.target_type == "classes":
        raise UsageError("--target-type is classes, but this fit needs numbers.")
    if numbers:
        arguments.target_type = "numbers"
