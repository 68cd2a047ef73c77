"""The constants that change only how fast an answer comes, never the answer.

Bounds on rounding stand beside the code that they protect, and statistical rules in `models`. What each
shortcut gains is in docs/internals.md.
"""

# Any solver

WORK_PER_CALL = 1e9  # multiply-adds in a kernel call: a fraction of a second, after which Ctrl-C gets through
CACHED_ENTRIES = 60_000  # a batch of columns of this size stays in cache
CACHED_ROWS = 1024  # a stretch of a column that stays in the first cache
CACHED_FACTORS = 64  # columns that stay in the second cache while all their products are formed
TRANSPOSED_ROWS = 64  # copied together when X is stored by rows
WIDEST_CHOLESKY = 12  # columns of a variable. Wider ones are orthonormalised by LAPACK

# Proximal Newton steps

FORCING_QUADRATIC = 1e-5  # a round aims at this share of the residual if the quadratic model is exact
FORCING = 3e-3  # and at this share if not
INNER_MARGIN = 0.3  # but never below this share of the target, unless progress halts
PATIENCE = 8  # rounds without progress before giving up
FIRST_DAMPING, DAMPING_FACTOR, LEAST_DAMPING, MOST_DAMPING = 0.25, 4.0, 0.01, 1e6  # times the mean curvature
ESTIMATE_ABOVE = 1e-6  # the kkt residual above which single precision may steer

# Block descent

FIRST_GROUPS = 20  # may enter at once; after that the working set at most doubles
STRONG_RULE_FLOOR = 0.7  # the rule admits no group whose score is below this share of its level
STRONG_RULE_WITH_GRAM = 0.6  # but is this much more generous where an idle group costs next to nothing
ANDERSON_MEMORY = 8  # sweeps
SWEEPS_PER_FULL_SWEEP = 3
WIDEST_GERSHGORIN = 32  # columns of a group
WIDEST_NEWTON_STEP = 3000  # columns
ROUNDS_BEFORE_NEWTON = 8
GRAM_COLUMNS = 400  # least squares gets a Gram matrix up to this width, times the root of the number of fits
COMPRESSED_ROWS_PER_COLUMN = 2  # from which on least squares is restated on fewer rows
LARGE_DESIGN = 2**21  # entries, past which reading the columns is the main cost
STALE_GRAM_ROWS_PER_COLUMN = 4  # from which on a likelihood may be swept on an old Gram matrix
STALE_GRAM_CHANGE = 0.1  # the l1 change in the rows' shares of the curvature that ends its use
STALE_GRAM_ROUND = 4  # sweeps that each further round on it is taken to cost
BOUND_RISE, BOUND_FALL, BOUND_ROUNDS = 1.5, 0.8, 5  # the step sizes are renewed past any of these


def sweeps_per_newton_step(width: int, n: int) -> int:
    """Python's overhead, forming the Hessian and factoring it, each over the cost of a sweep."""
    return int(40 + 1e6 / (width * n) + width / 8 * (1 + width / (3 * n)))


def sweeps_per_gram(width: int) -> float:
    """Weighting the columns, and their product at the speed of BLAS."""
    return 3 + width / 25


# Proximal gradient

FIRST_TERMS, FIRST_MAIN_EFFECTS = 50, 20  # may enter at once; after that the working set at most doubles
CONTINUATION_RATIO = 0.7  # alpha falls by this at a time: a longer fall floods the screen with candidates
CONTINUATION_ACCURACY = 0.02  # of each stage, over its alpha
CONTINUATION_END = 1e-4  # of alpha_max
CONTINUATION_GROWTH = 1.5  # a stage is repeated while the working set grows by this factor
LOOKAHEAD = 0.88  # the screen also lists the candidates for an alpha this much lower
LOOKAHEAD_STEPS = 1.5  # the strong rule admits what will enter within so many steps of the path
LOOKAHEAD_SWEEPS = 20
PROX_SWEEPS = (8, 16, 32, 64, 128, 256, 512, 2048)  # between looks at the residual
PROX_SWEEPS_PER_STEP = 10
PROX_WORK_PER_SLOT = 50  # multiply-adds that a sweep is taken to cost
FISTA_WORK_PER_SLOT = 300  # and a step of FISTA
SWEEPS_BEFORE_NEWTON = 4
FISTA_PATIENCE = 6  # steps without progress before the prox is made more exact
FISTA_STEPS = (50, 10_000)  # the fewest and the most between exact scores
FISTA_GRAM_COLUMNS = (300, 4000)  # a Gram matrix up to the width n, kept within these
COMPRESSED_COLUMNS = 30  # least squares is compressed up to this width, times the root of the number of fits
COMPRESSED_ENTRIES = 1e8
STIFF_COLUMNS_PER_ROW, STIFF_COLUMNS = 4, 1500  # past both, terms of small groups take shorter steps
STIFF_FACTORS = (0.4, 1.5)  # on a norm's curvature: the least, and for each column per row that is not stiff
STIFF_STEPS = (15, 5)  # between renewals of those step sizes: at first, and more in each round

# The screen of products

TILE_COLUMNS = 1024
REMEMBERED_SCREENS = 3
REMEMBERED_COLUMNS = (200, 5120)  # fewer are quicker to screen afresh, and more would take too much memory
MOST_RECALLED_SLACK = 1.5  # times the threshold. Past it, old screens rule out too little
MOST_SUSPECTS = 0.04  # the share of all products that is worth computing one by one

# Cross-validation

ALPHAS_PER_ROUND = 6  # between looks at the validation error
CONDENSED_ROWS_PER_COLUMN, CONDENSED_ROWS = 4, 2000  # past both, folds come from cross products
KEPT_ENTRIES = 12_000_000  # of a design. A larger one is not kept in memory while the folds run
