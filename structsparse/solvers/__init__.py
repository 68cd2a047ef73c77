"""Arrays in, solution records out: the fast solvers, the conic reference, and the drivers that both share."""
