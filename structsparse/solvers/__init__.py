"""A `Problem` in, a `Solution` out: the fast solver, the conic reference, and the drivers that serve both."""
