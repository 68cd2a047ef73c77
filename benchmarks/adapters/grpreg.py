"""grpreg at its defaults."""

from . import Answer, Array, Clock, r

_PENALTIES = {"scad": "grSCAD", "lasso": "grLasso"}


def path(clock: Clock, penalty: str, family: str, **data: Array) -> Answer:
    return r.call("grpreg", clock, ["grpreg", _PENALTIES[penalty], family], data)


def survival(clock: Clock, **data: Array) -> Answer:
    return r.call("grpreg", clock, ["grpsurv", "grLasso", "cox"], data)


def cv(clock: Clock, penalty: str = "scad", family: str = "gaussian", **data: Array) -> Answer:
    return r.call("grpreg", clock, ["cv.grpreg", _PENALTIES[penalty], family], data)
