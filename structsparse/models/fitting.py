"""From the chosen fit to what an estimator publishes."""

from dataclasses import replace
from typing import Any

from ..penalties.interaction import as_penalty
from ..solvers.choice import solver_name
from ..solvers.stretches import Points
from .criteria import dispersion
from .fitted import Fitted, linear_model
from .sample import Sample
from .selection import select
from .spec import Search, Spec
from .summary import summarise


def fit_model(
    spec: Spec, search: Search, sample: Sample, cv_groups: Any, arguments: tuple[str, ...]
) -> Fitted:
    prepared, fit, path = select(spec, search, sample, cv_groups)
    solution = fit.reported
    separating = [] if fit.separating is None else prepared.names(fit.separating)
    penalised, coefficients = prepared.coefficients(Points.of(fit.penalised.point, solution.point)).split()
    selection = summarise(prepared, solution.point, sample, coefficients.coef)
    return Fitted(
        model=linear_model(spec.loss, sample, coefficients, None if "offset" in arguments else 0.0),
        spec=replace(spec, penalty=prepared.penalty, stabilise=False),
        alpha=solution.alpha,
        solver=solver_name(prepared.problem, spec.settings.solver),
        certificate=solution.certificate,
        n_iter=max(1, solution.n_iter),
        selected=selection.names(sample.terms.labels),
        selected_sets=as_penalty(spec.penalty).selected_sets(prepared.inputs, solution.point.terms),
        selection=selection,
        penalised=penalised,
        path=path,
        separating=separating,
        arguments=arguments,
        dispersion=dispersion(prepared, solution),
    )
