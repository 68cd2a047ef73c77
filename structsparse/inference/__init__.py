"""How far a selection can be trusted. Each function takes `(model, X, y)` and returns a DataFrame.

The model gives the options; it need not be fitted, and is left as it is.
"""

from .false_discoveries import marginal_fdr
from .held_out import held_out_error
from .splitting import split_inference
from .stability import stability_selection

__all__ = ["held_out_error", "marginal_fdr", "split_inference", "stability_selection"]
