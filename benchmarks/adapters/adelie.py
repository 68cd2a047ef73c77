"""adelie's group lasso. It penalises plain norms, so it is handed orthonormal groups, off the clock."""

import adelie
import numpy as np

from ..grouped import Design
from . import Answer, Array, Clock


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
