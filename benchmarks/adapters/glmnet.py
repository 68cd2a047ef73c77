"""glmnet at its defaults."""

from . import Answer, Array, Clock, r


def path(clock: Clock, family: str, groups: Array, **data: Array) -> Answer:
    return r.call("glmnet", clock, ["glmnet", family], data)


def cv(clock: Clock, family: str, **data: Array) -> Answer:
    return r.call("glmnet", clock, ["cv.glmnet", family], data)
