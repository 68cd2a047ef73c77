"""The commands and their flags. Only the standard library is imported, so that help comes at once."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, HelpFormatter, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

PENALTY_CLASSES = {
    "scad": "GroupSCAD",
    "lasso": "GroupLasso",
    "mcp": "GroupMCP",
    "log": "GroupLog",
    "sparse-group": "SparseGroupLasso",
    "overlapping": "OverlappingGroupLasso",
    "cap": "CAP",
    "hiernet": "HierNet",
    "pairwise": "Pairwise",
    "contiguous": "Contiguous",
    "nested": "Nested",
}
FAMILIES = (
    "gaussian", "binomial", "multinomial", "poisson", "negative-binomial", "gamma",
    "huber", "quantile", "cox",
)  # fmt: skip
RULES = ("cv", "cv-1se", "bic", "ebic", "aic")
SUITES = (
    "groups", "interactions", "extensions", "options",
    "sparse-group", "overlapping", "latent", "ridge", "bounds", "functions", "paths",
    "quantile", "negative-binomial", "gamma", "multinomial", "responses", "cox",
)  # fmt: skip
_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_TABLE = "a table with a header: text, .xlsx, .parquet or .dta"


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = partial(HelpFormatter, max_help_position=32)
        super().__init__(allow_abbrev=False, formatter_class=layout, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def parse(argv: Sequence[str] | None) -> Namespace:
    options = parser().parse_args(argv)
    if "target" in options and options.data is None:
        if len(options.target) < 2:
            raise ValueError(
                f"the following arguments are required: DATA. See 'structsparse {options.command} --help'."
            )
        options.data = Path(options.target.pop())  # as in "--target y births.csv"
    return options


def parser() -> ArgumentParser:
    top = _Parser(prog="structsparse", description="Sparse regression with groups and interactions.")
    top.add_argument("--version", action="version", version=f"structsparse {version('structsparse')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, usage: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, usage=f"%(prog)s {usage}")

    command("demo", "fit and verify two models on the diabetes data", "")
    fit = command("fit", "fit a model to a table", "DATA --target COLUMN [options]")
    _predict(command("predict", "predict with a saved model", "MODEL DATA --predictions FILE [options]"))
    usage = "DATA --target COLUMN --coefficients FILE --alpha A [options]"
    verify = command("verify", "judge another program's coefficients", usage)
    _agree(command("agree", "compare the two solvers on seeded problems", "[options]"))
    for each, own in ((fit, _fit), (verify, _verify)):
        _columns(each)
        _outcome(each)
        _model(each)
        own(each)
        _reading(each)
    return top


def _columns(command: ArgumentParser) -> None:
    add = command.add_argument_group("data").add_argument
    add("data", type=Path, nargs="?", metavar="DATA", help=_TABLE)
    add("--target", **_LIST, required=True, metavar="COLUMN", help="the response, or several, or the time")
    add("--formula", metavar="TEXT", help="such as 'bs(age, df=5) + race' (default: every column)")
    add("--drop", **_LIST, metavar="COLUMN", help="columns to leave out")
    add("--factors", **_LIST, metavar="COLUMN", help="columns whose values are levels")
    add(
        "--group", nargs="+", action="append", default=[], metavar="COLUMN", help="columns that form one term"
    )
    add("--weights", metavar="COLUMN", help="row weights")
    add("--offset", metavar="COLUMN", help="added to the linear predictor")
    add("--on-missing", **_one_of("raise", "impute", "drop"))


def _outcome(command: ArgumentParser) -> None:
    add = command.add_argument_group("outcome").add_argument
    add("--family", **_one_of(*FAMILIES))
    add("--theta", type=float, help="negative-binomial's variance is mu + mu^2 / theta")
    add("--delta", type=float, help="where huber turns linear, in the target's units")
    add("--tau", type=float, help="the quantile (default 0.5)")
    add("--event", metavar="COLUMN", help="for cox: 1 for an event, 0 if censored")
    add("--event-value", **_LIST, metavar="TEXT", help="the values that mean an event, if not 1")
    add("--start", metavar="COLUMN", help="for cox: the time at which each row enters")
    add("--strata", metavar="COLUMN", help="for cox: each value has a baseline hazard of its own")
    add("--ties", choices=("efron", "breslow"), metavar="NAME", help="for cox: efron (default), breslow")


def _model(command: ArgumentParser) -> None:
    add = command.add_argument_group("model").add_argument
    add("--penalty", **_one_of(*PENALTY_CLASSES))
    add("--a", type=float, help="the concavity of SCAD or MCP (default 3)")
    add("--ridge-ratio", type=float, metavar="R", help="the ridge's share in lasso, scad or mcp (default 0)")
    add("--l1-ratio", type=float, metavar="R", help="the l1 norm's share in sparse-group (default 0.05)")
    add("--set", nargs="+", action="append", dest="sets", metavar="COLUMN", help="one of overlapping's sets")
    add("--latent", action="store_true", default=None, help="select a union of overlapping's sets")
    add("--bounds", **_LIST, metavar="COLUMN=LOW:HIGH", help="such as age=0: or, for all columns, '*=-1:1'")
    add("--prior", type=float, metavar="P", help="the ridge of a Stabilised penalty, as 'fit' prints it")
    add("--curvature", type=float, metavar="V", help="and its curvature")
    add("--q", type=float, help="the norm of cap, pairwise, contiguous, nested, overlapping (default 2)")
    add("--window", type=int, metavar="N", help="the window of contiguous")
    add("--interaction-weight", type=float, metavar="W", help="cap's weight on products (default 1)")
    add("--weak", action="store_true", help="weak hierarchy, with hiernet")
    add("--scad", action="store_true", help="hierarchical SCAD over an interaction penalty")
    add("--squares", action="store_true", help="add squares to an interaction model")
    add("--pairs", **_LIST, metavar="A:B", help="only these products; A alone means all of A's")
    add("--unpenalised", **_LIST, metavar="TERM", help="terms to leave unpenalised")
    add("--standardize", **_one_of("group", "column", "none"))
    add("--no-intercept", action="store_true", help="fit no intercept")
    add("--lla-steps", type=int, metavar="N", help="steps for SCAD or MCP (default: to a fixed point)")


def _fit(command: ArgumentParser) -> None:
    add = command.add_argument_group("fitting").add_argument
    add("--alpha", type=_alpha, default="cv", help=f"a number, or {_listing(RULES)}")
    add("--alphas", type=int, metavar="N", help="the length of the path (default 100)")
    add("--alpha-min-ratio", type=float, metavar="R", help="the path's lower end over its upper end")
    add("--max-terms", type=int, metavar="N", help="end the path at this many terms")
    add("--folds", type=int, metavar="N", help="for cross-validation (default 5)")
    add("--cv-groups", metavar="COLUMN", help="rows with one value stay in one fold or subsample")
    add("--refit", action="store_true", help="drop the penalty on the selected terms")
    add(
        "--solver",
        choices=("fast", "conic"),
        metavar="NAME",
        help="fast (default, where there is one), conic",
    )
    add("--tol", type=float, help="the largest certified residual (default 1e-7)")
    add("--max-iter", type=int, metavar="N", help="passes of each solve (default 100000)")
    _seed_and_jobs(add)
    add = command.add_argument_group(
        "how sure (each table is printed, and written as CSV to any FILE)"
    ).add_argument
    table: dict[str, Any] = {"nargs": "?", "const": True, "type": Path, "metavar": "FILE"}
    add("--held-out", **table, help="the error on unseen rows, by nested cross-validation")
    add("--stability", **table, help="how often halves of the rows select each term")
    add("--subsamples", type=_at_least(2), metavar="N", help="the number of those halves (default 100)")
    add(
        "--false-terms", type=float, metavar="E", help="how many may be expected among the stable (default 1)"
    )
    add("--mfdr", **table, help="the marginal false discovery rate at each alpha")
    add("--split-inference", **table, help="family-wise p-values and intervals, by splitting the rows")
    add("--splits", type=_at_least(1), metavar="N", help="the number of those splits (default 50)")
    add = command.add_argument_group("output").add_argument
    add("--save", type=Path, metavar="FILE", help="write the model as JSON, for 'structsparse predict'")
    add("--summary", type=Path, metavar="FILE", help="write the selected terms as CSV, with any ratios")
    add("--coefficients", type=Path, metavar="FILE", help="write the coefficients as CSV")
    add("--plots", type=Path, metavar="FILE", help="write the plots as .png, .pdf or .svg")
    add("--predict", type=Path, metavar="FILE", help="a second file, whose rows to predict")
    add("--predictions", type=Path, metavar="FILE", help="write its predictions as CSV")
    _times(add)


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from 'structsparse fit --save', or from save()")
    add("data", type=Path, metavar="DATA", help=_TABLE)
    add("--predictions", type=Path, required=True, metavar="FILE", help="write the predictions as CSV")
    _times(add)
    add = command.add_argument_group("data (default: as in the fit)").add_argument
    add("--offset", metavar="COLUMN", help="added to the linear predictor")
    add("--strata", metavar="COLUMN", help="the strata of a Cox model")
    add(
        "--on-missing",
        choices=("raise", "drop"),
        metavar="NAME",
        help="raise, or drop to leave such rows empty",
    )
    _reading(command)


def _times(add: Callable) -> None:
    add("--times", **_LIST, type=float, metavar="T", help="for cox: also predict survival to these times")


def _verify(command: ArgumentParser) -> None:
    add = command.add_argument_group("the answer to judge").add_argument
    add("--coefficients", type=Path, required=True, metavar="FILE", help="a CSV file of names and values")
    add("--alpha", type=float, required=True, help="the alpha at which they were fitted")
    add("--tolerance", type=float, metavar="T", help="for fitted values and stationarity (default 1e-4)")


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading (default: worked out from the file)").add_argument
    add("--separator", type=_separator, metavar="CHAR", help="such as ';', tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    add("--header-line", type=_at_least(1), metavar="N", help="the line that names the columns")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="such as cp1252 (default UTF-8)")
    add("--missing", **_LIST, metavar="TEXT", help="cells that stand for a missing value")
    add("--merge-case", action=BooleanOptionalAction, help="whether the levels 'm' and 'M' are one")


def _agree(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--suites", **_LIST, choices=SUITES, metavar="NAME", help=f"{', '.join(SUITES)} (default: all)")
    add("--problems", type=_at_least(1), default=20, metavar="N", help="per suite (default %(default)s)")
    _seed_and_jobs(add)
    add("--csv", type=Path, metavar="FILE", help="write one row per problem")


def _seed_and_jobs(add: Callable) -> None:
    add("--seed", type=_at_least(0), default=0, metavar="N", help="of the random numbers (default 0)")
    add("--jobs", type=_jobs, metavar="N", help="parallel jobs; -1 for one per core (default 1)")


def _one_of(*choices: str) -> dict[str, Any]:
    return {"choices": choices, "default": choices[0], "metavar": "NAME", "help": _listing(choices)}


def _listing(choices: tuple[str, ...]) -> str:
    first, *others = choices
    return ", ".join([f"{first} (default)", *others])


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
        return int(text)

    return whole_number


def _jobs(text: str) -> int:
    return -1 if text == "-1" else _at_least(1)(text)


def _alpha(text: str) -> str | float:
    try:
        return text if text in RULES else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a number nor one of {', '.join(RULES)}") from None


def _separator(text: str) -> str:
    mark = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is not one character such as ';', nor 'tab' or 'space'")
    return mark
