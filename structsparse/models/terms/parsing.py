"""From the text of a formula to its terms, each a product of expressions over the frame's columns."""

import ast
import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from .table import no_such_column
from .transforms import FUNCTIONS
from .trees import alias

# String literals are matched too, so that backticks inside them are left alone.
_QUOTED_NAME = re.compile(r"""`([^`]*)`|\bQ\(\s*(?:"([^"]*)"|'([^']*)')\s*\)|"[^"]*"|'[^']*'""")
_PLACEHOLDER = re.compile(r"_quoted_\d+_")
_KEY = re.compile(r"_expression_\d+_")


@dataclass(frozen=True)
class Expression:
    """Python code in which `_column_0`, `_column_1`, ... stand for `inputs`, whatever their names are."""

    label: Any
    code: str
    inputs: tuple
    tree: dict | None = field(default=None, compare=False)  # if it was loaded, this runs in place of the code

    @property
    def is_column(self) -> bool:
        return self.code == alias(0)

    @property
    def is_offset(self) -> bool:
        return self.code.startswith("offset(")

    @property
    def declares_factor(self) -> bool:
        return self.code.startswith("C(")

    @property
    def is_declared_column(self) -> bool:
        return self.code.startswith((f"C({alias(0)})", f"C({alias(0)},"))


def term_label(term: Sequence[Expression]) -> Any:
    return term[0].label if len(term) == 1 else ":".join(str(part.label) for part in term)


class Formula(NamedTuple):
    terms: list[tuple[Expression, ...]]  # in the order written, without the intercept
    offsets: list[Expression]


def parse(formula: str, columns: pd.Index) -> Formula:
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'bs(age, df=5) + race', not {formula!r}.")
    parser = _Parser(columns)
    try:
        return parser.parse(formula)
    except (FormulaicError, SyntaxError) as error:
        reason = parser.as_written(str(error).splitlines()[0])
        raise ValueError(f"Cannot read the formula {formula!r}: {reason}") from None


class _Parser:
    """Leaves the operators to formulaic, but hides odd names from it, since it confuses similar ones."""

    def __init__(self, columns: pd.Index) -> None:
        self.columns = {str(column): column for column in columns}
        self.quoted: dict[str, re.Match] = {}
        self.keys: dict[tuple, str] = {}  # by code and inputs, so that spacing makes no difference
        self.expressions: dict[str, Expression] = {}  # by key

    def parse(self, formula: str) -> Formula:
        tokens = list(tokenize(_QUOTED_NAME.sub(self._hide_name, formula)))
        simplified = " ".join(map(self._simplify, tokens))
        for base, operator in pairwise(tokens):
            # Powers cross terms, and a term crossed with itself is itself.
            single = base.kind in (Token.Kind.NAME, Token.Kind.PYTHON) and base.token != "."
            if single and operator.token in ("**", "^"):
                name = self.as_written(base.token)
                raise ValueError(f"In a formula, a power of {name} is written as in I({name} ** 2).")
        parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
        parsed: Any = parser.get_terms(simplified)
        terms = [[factor.expr for factor in term.factors] for term in parsed]
        if ["1"] not in terms:
            raise ValueError("Remove '- 1' or '0' from the formula; fit_intercept=False drops the intercept.")
        terms.remove(["1"])
        offsets = {key: part for key, part in self.expressions.items() if part.is_offset}
        for key, offset in offsets.items():
            if [term for term in terms if key in term] != [[key]]:
                raise _misplaced_offset(offset.label)
            terms.remove([key])
        if not terms or not all(key in self.expressions for term in terms for key in term):
            raise ValueError(f"The formula {formula!r} needs terms made of columns; put arithmetic in I().")
        parts = [tuple(self.expressions[key] for key in term) for term in terms]
        return Formula(_told_apart(parts), [*offsets.values()])

    def as_written(self, text: str) -> str:
        """The text with the user's own words in place of the identifiers that stand for them."""
        text = _KEY.sub(lambda key: str(self.expressions[key[0]].label), text)
        return _PLACEHOLDER.sub(lambda placeholder: self.quoted[placeholder[0]][0], text)

    def _hide_name(self, match: re.Match) -> str:
        if match.lastindex is None:
            return match[0]
        placeholder = f"_quoted_{len(self.quoted)}_"
        self.quoted[placeholder] = match
        return placeholder

    def _simplify(self, token: Token) -> str:
        """The token, with a plain identifier in place of each column or piece of code."""
        if token.token == ".":
            return f"({' + '.join(self._register(self._column(name)) for name in self.columns)})"
        if token.kind is Token.Kind.NAME:
            return self._register(self._column(token.token))
        if token.kind is Token.Kind.PYTHON:
            return self._register(self._code(token.token.strip()))
        if token.kind is Token.Kind.OPERATOR and "~" in token.token:
            raise ValueError("Give only the right-hand side of the formula, without '~'; y is passed apart.")
        return "%in%" if token.token == "in" else token.token  # the tokeniser strips the percent signs

    def _register(self, expression: Expression) -> str:
        key = self.keys.setdefault((expression.code, expression.inputs), f"_expression_{len(self.keys)}_")
        self.expressions.setdefault(key, expression)
        return key

    def _find(self, name: str) -> Any:
        if match := self.quoted.get(name):
            name = "".join(match.groups(""))
        if name not in self.columns:
            error = no_such_column(name, self.columns.values())
            raise ValueError(f"{error} In a formula, a name with spaces or punctuation goes in `backticks`.")
        return self.columns[name]

    def _column(self, name: str) -> Expression:
        column = self._find(name)
        return Expression(column, alias(0), (column,))

    def _code(self, text: str) -> Expression:
        label, tree = self.as_written(text), ast.parse(text, mode="eval")
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        outermost = tree.body.func if isinstance(tree.body, ast.Call) else None
        if any(ast.unparse(function) == "offset" for function in called - {outermost}):
            raise _misplaced_offset(label)
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in called]
        inputs: dict[Any, int] = {}
        for name in sorted(names, key=lambda name: (name.lineno, name.col_offset)):
            if name.id in self.columns or not (name.id in FUNCTIONS or hasattr(builtins, name.id)):
                name.id = alias(inputs.setdefault(self._find(name.id), len(inputs)))
        if not inputs:
            raise ValueError(f"The term {label!r} uses no column of X.")
        for node in ast.walk(tree):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                node.left = ast.BinOp(node.left, ast.Mult(), ast.Constant(1))  # NumPy's True + True is True
        return Expression(label, ast.unparse(tree), tuple(inputs))


def _told_apart(terms: list[tuple[Expression, ...]]) -> list[tuple[Expression, ...]]:
    """A column keeps its backticks if it is named like another term, such as `a:b` or `log(x)`."""
    computed = {term_label(term) for term in terms if len(term) > 1 or not term[0].is_column}
    return [
        tuple(
            replace(part, label=f"`{part.label}`") if part.is_column and part.label in computed else part
            for part in term
        )
        for term in terms
    ]


def _misplaced_offset(label: str) -> ValueError:
    return ValueError(
        f"{label!r}: an offset() must be added as a term of its own, with any arithmetic inside."
    )
