"""hierScale at its default tolerances. It takes no alphas, so it picks the grid for both sides."""

from hierScale import hier_fit

from . import Answer, Array, Clock, pack

BOX = 1e10  # its default bound M on the coefficients, by which it multiplies the lambdas it reports


def path(clock: Clock, X: Array, y: Array, count: int, min_ratio: float, max_terms: int) -> Answer:
    X = X.copy(order="C")  # its kernels accept no other layout
    with clock:
        fits, lambdas = hier_fit(
            X, y, {"nLambda": count, "lambdaMinRatio": min_ratio, "maxSuppSize": max_terms}
        )
    return {
        "alphas": lambdas[: len(fits)] / (len(y) * BOX),
        "terms": pack([{(j, j): value for j, value in fit.B.items()} | fit.T for fit in fits]),
        "intercepts": [fit.intercept for fit in fits],
    }
