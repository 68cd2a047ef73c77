"""adelie's group lasso. It penalises plain norms, so it is handed orthonormal groups, off the clock."""

import adelie
import numpy as np

from ..grouped import Design
from . import Answer, Array, Clock, matrix


def path(clock: Clock, X: Array, y: Array, groups: Array, alphas: Array, family: str, tol: float) -> Answer:
    design = Design(X, groups)
    Q, starts = design.orthonormal(), np.arange(0, X.shape[1], design.size)
    with clock:
        state = adelie.grpnet(
            Q,
            getattr(adelie.glm, family)(y),
            groups=starts,
            lmda_path=alphas,
            tol=tol,
            irls_tol=tol,
            max_iters=10**9,  # the default ends the path early at tight tolerances
            early_exit=False,
            progress_bar=False,
        )
    return {"alphas": state.lmdas, **design.restore(state.betas.toarray(), state.intercepts)}


def latent(clock: Clock, X: Array, y: Array, members: Array, alphas: Array, **options: float) -> Answer:
    sets, mean = [row[row >= 0] for row in members], X.mean(0)
    bases, factors = zip(*(np.linalg.qr(X[:, each] - mean[each]) for each in sets))
    Q, starts = np.asfortranarray(np.hstack(bases) * np.sqrt(len(y))), np.cumsum([0, *map(len, sets)])
    with clock:
        state = adelie.grpnet(
            Q,
            adelie.glm.gaussian(y),
            groups=starts[:-1],
            lmda_path=alphas,
            early_exit=False,
            progress_bar=False,
            **options,
        )
    shares, coefs = state.betas.toarray() * np.sqrt(len(y)), np.zeros((len(state.lmdas), X.shape[1]))
    for each, factor, start in zip(sets, factors, starts):
        coefs[:, each] += np.linalg.solve(factor, shares[:, start : start + len(each)].T).T
    return {"alphas": state.lmdas, "coefs": coefs, "intercepts": state.intercepts - coefs @ mean}


def outcome(clock: Clock, family: str, tol: float, groups: Array, alphas: Array, **data: Array) -> Answer:
    X, y, starts = matrix(data), data["y"], np.flatnonzero(np.diff(groups, prepend=-1))
    y = np.eye(y.max() + 1)[y] if family == "multinomial" else y
    outputs = y.shape[1] if family in ("multinomial", "mgaussian") else 1
    with clock:
        if family == "cox":
            loss = adelie.glm.cox(np.zeros(len(y)), y[:, 0].copy(), y[:, 1].copy(), tie_method="breslow")
        else:
            loss = getattr(adelie.glm, family.replace("mgaussian", "multigaussian"))(np.ascontiguousarray(y))
        state = adelie.grpnet(
            X if "X" in data else adelie.matrix.sparse(X), loss, groups=starts,
            penalty=np.sqrt(np.bincount(groups)),
            lmda_path=alphas / outputs, intercept=family != "cox", tol=tol, irls_tol=tol, max_iters=10**9,
            early_exit=False, progress_bar=False,
        )  # fmt: skip
    coefs = state.betas.toarray().reshape(len(state.lmdas), -1, outputs).transpose(0, 2, 1)
    return {"alphas": state.lmdas * outputs, "coefs": coefs, "intercepts": state.intercepts}
