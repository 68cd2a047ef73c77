"""From an array, a data frame or a formula to a numeric matrix whose columns belong to named terms."""

from .conversion import as_table
from .terms import Terms, product_readings

__all__ = ["Terms", "as_table", "product_readings"]
