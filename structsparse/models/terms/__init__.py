"""From an array, a data frame or a formula to a numeric matrix whose columns belong to named terms."""

from .conversion import as_table
from .naming import product_readings
from .terms import Terms

__all__ = ["Terms", "as_table", "product_readings"]
