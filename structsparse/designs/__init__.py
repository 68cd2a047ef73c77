"""Designs: each hands out the standardised columns of a few terms, and screens the rest."""

from .dense import Design
from .products import ProductDesign

__all__ = ["Design", "ProductDesign"]
