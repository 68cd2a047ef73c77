"""The compiled inner loops. They return scalars and run for a bounded time, so Ctrl-C gets through.

Throughout, `columns` is (width, n) and holds one column of the design in each `columns[j]`. Block g of a
vector is `start[g] : start[g + 1]`. A `score` is minus the loss's gradient in the coefficients, and a `level`
is a group's lambda: alpha times its weight, or the slope that LLA puts in its place.
"""
