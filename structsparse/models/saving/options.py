"""An estimator's options as JSON. The package's penalties and losses are stored by name; code never is."""

from dataclasses import dataclass
from typing import Any, NoReturn

from ... import losses, penalties
from ...losses import Loss
from ...losses.written import WrittenLoss
from ...penalties.base import Penalty
from .values import plain, restored

_CLASSES = {name: getattr(module, name) for module in (losses, penalties) for name in module.__all__}


@dataclass
class Unsaved:
    """Stands in for a function, splitter or penalty of the user's own. Predictions need none of them."""

    name: str

    def refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ValueError(
            f"A saved model holds no code, so this one lacks its {self.name}. It predicts as it is; "
            "to fit or verify, give that option again with set_params, and fit."
        )

    __call__ = split = get_n_splits = refuse


class UnsavedPenalty(Unsaved, Penalty):
    def __init__(self, name: str, products: bool) -> None:
        self.name = name
        self.products = products

    partition = Unsaved.refuse

    @property
    def has_products(self) -> bool:
        return self.products


def plain_option(name: str, value: Any) -> Any:
    try:
        # Listed splits are the numbers of training rows.
        if name != "cv" or value is None or hasattr(value, "__index__"):
            return _plain(value)
    except ValueError:
        pass
    return {"unsaved": f"{name} {getattr(value, '__name__', type(value).__name__)}"}


def restored_option(name: str, data: Any, has_products: bool = False) -> Any:
    match data:
        case {"unsaved": str(what)}:
            return UnsavedPenalty(what, has_products) if name == "penalty" else Unsaved(what)
        case {"class": kind, "options": options}:
            return _CLASSES[kind](**{key: restored_option(key, value) for key, value in options.items()})
    return restored(data)


def plain_loss(loss: Loss) -> dict:
    """Predictions need its inverse link, which a written loss takes from its family."""
    if isinstance(loss, WrittenLoss):
        return {"written": plain_option("loss", loss.function), "family": plain_loss(loss.family)}
    if not _is_ours(loss):
        raise ValueError(f"its predictions need the code of the loss {type(loss).__name__}")
    return _plain(loss)


def restored_loss(data: dict) -> Loss:
    if "written" in data:
        return WrittenLoss(restored_option("loss", data["written"]), restored_loss(data["family"]))
    if not isinstance(loss := restored_option("loss", data), Loss):
        raise ValueError(f"{loss!r} is not a loss")
    return loss


def _is_ours(value: Any) -> bool:
    return _CLASSES.get(type(value).__name__) is type(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Unsaved):
        return {"unsaved": value.name}
    if not _is_ours(value):
        return plain(value)
    options = {name: _plain(option) for name, option in value.get_params(deep=False).items()}
    return {"class": type(value).__name__, "options": options}
