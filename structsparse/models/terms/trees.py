"""A formula's code as plain data, made from a closed list of functions, and computed without `eval`.

A tree is a number, a text, a truth value, None, a list of trees, or one of the dicts {"column": position},
{"constant": name} and {"call": name, "arguments": trees, "options": trees by name}. Operators are calls too.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

_OPERATORS: dict[type, tuple[str, Callable]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    # Between whole numbers a power has no limit on its size.
    ast.Pow: ("**", lambda base, power: (float(base) if isinstance(base, int) else base) ** power),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Invert: ("~", operator.invert),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_BY_SYMBOL = dict(_OPERATORS.values())
_CONTRASTS = "Treatment contr.treatment contr.SAS"
_OURS = "I C offset abs sqrt log log2 log10 exp exp2 exp10 bs cr cs cc poly center scale standardize"
_NUMPY = (
    "abs sign sqrt cbrt square power log log2 log10 log1p exp exp2 expm1 sin cos tan arcsin arccos arctan "
    "sinh cosh tanh arcsinh floor ceil round minimum maximum clip where isin"
)
_FUNCTIONS = {*_OURS.split(), *_CONTRASTS.split(), *(f"np.{name}" for name in _NUMPY.split())}
_CONSTANTS = {*_CONTRASTS.split(), "np.pi", "np.e", "np.inf"}
_COLUMN = "_column_"


def alias(position: int) -> str:
    """What stands for an expression's input in its code."""
    return f"{_COLUMN}{position}"


def as_tree(code: str) -> Any:
    """Raises ValueError, with the first piece of code that is not on the list."""
    return _tree(ast.parse(code, mode="eval").body)


def _tree(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=None | int() | float() | str() as value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_tree(item) for item in items]
        case ast.Name(id=name) if name.startswith(_COLUMN):
            return {"column": int(name.removeprefix(_COLUMN))}
        case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONSTANTS:
            return {"constant": ast.unparse(node)}
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _call(_OPERATORS[type(sign)][0], [operand], [])
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
            return _call(_OPERATORS[type(sign)][0], [left, right], [])
        case ast.Call(function, arguments, options) if all(option.arg for option in options):
            if ast.unparse(function) in _FUNCTIONS:
                return _call(ast.unparse(function), arguments, options)
            node = function
    is_method = isinstance(node, ast.Attribute) and _COLUMN in ast.unparse(node)
    raise ValueError(f".{node.attr}" if is_method else ast.unparse(node))  # type: ignore[attr-defined]


def _call(name: str, arguments: list[ast.expr], options: list[ast.keyword]) -> dict:
    return {
        "call": name,
        "arguments": [_tree(argument) for argument in arguments],
        "options": {option.arg: _tree(option.value) for option in options},
    }


def as_text(tree: Any) -> str:
    """Text that tells trees apart, and begins as their code did. Refuses anything that is not a tree."""
    match tree:
        case None | int() | float() | str():
            return repr(tree)
        case list():
            return f"[{', '.join(map(as_text, tree))}]"
        case {"column": int(position)}:
            return alias(position)
        case {"constant": str(name)} if name in _CONSTANTS:
            return name
        case {"call": str(name), "arguments": list(arguments), "options": dict(options)} if (
            name in _FUNCTIONS or name in _BY_SYMBOL
        ):
            named = (f"{key}={as_text(value)}" for key, value in options.items())
            return f"{name}({', '.join([*map(as_text, arguments), *named])})"
    raise ValueError(f"{str(tree)[:60]} is no known transform")


def compute(tree: Any, names: Mapping[str, Any]) -> Any:
    """The value of a tree that `as_text` accepts. `names` holds the columns and the functions."""

    def look_up(name: str) -> Any:
        first, *rest = name.split(".")
        return reduce(getattr, rest, names[first])

    match tree:
        case list():
            return [compute(item, names) for item in tree]
        case {"column": position}:
            return names[alias(position)]
        case {"constant": name} if name in _CONSTANTS:
            return look_up(name)
        case {"call": name, "arguments": arguments, "options": options}:
            function = look_up(name) if name in _FUNCTIONS else _BY_SYMBOL[name]
            # In Python's order, which is the order in which the transforms were learnt.
            values = compute(arguments, names)
            return function(*values, **{key: compute(value, names) for key, value in options.items()})
    return tree
