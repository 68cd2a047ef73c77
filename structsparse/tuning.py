"""The constants that change only how fast an answer comes, never the answer.

Bounds on rounding stand beside the code that they protect, and statistical rules in `models`. What each
shortcut gains is in docs/internals.md.
"""

# Any solver

WORK_PER_CALL = 1e9  # multiply-adds in a kernel call: a fraction of a second, after which Ctrl-C gets through
CACHED_ENTRIES = 60_000  # a batch of columns of this size stays in cache
CACHED_ROWS = 1024  # a stretch of a column that stays in the first cache
PADDING = 32  # rows in single precision are whole passes of the vector units
CACHED_FACTORS = 128  # columns that stay in the second cache while all their products are formed
TRANSPOSED_ROWS = 64  # copied together when X is stored by rows
SPARSE_CHUNK = 500_000  # entries of a sparse matrix's blocks that are written out together
WIDEST_CHOLESKY = 12  # columns of a variable. Wider ones are orthonormalised by LAPACK

LARGE_DESIGN = 2**21  # entries, past which reading the columns is the main cost

# Stretches of alphas

FIRST_STRETCH, LONGEST_STRETCH = 16, 100
LARGE_STRETCH = 16  # the least on a large design, whose rounds cost the same for any few alphas
STRETCH_WITHOUT_GRAM = 6  # for a loss that is only modelled, as sweeps on a far-off model are wasted
DIVERGING_STRETCH = 8  # where the data may separate, after which every alpha is slow and wasted
STRETCH_ENTRIES = 400_000  # of a stretch's predictors
SCREENED_STRETCH = 16  # the longest that needs a screen
SCREENED_SCORES = 20_000_000  # of its candidates
SCREENED_FALL = 0.45  # nor does alpha fall by more than this within it
# After at most so many the next is longer, after more it is shorter, and at this it is cut.
STRETCH_ROUNDS = (3, 5, 14)
# A round on fewer predictors than this costs little more than Python's share.
SPARE_ROUNDS, SMALL_STRETCH = 2, 16_000

# Proximal Newton rounds

FORCING_QUADRATIC = 1e-5  # a round aims at this share of the residual if the kernel has the loss itself
FORCING = (3e-3, 2e-2)  # and at these if not: with the Hessian at its own point, and with an older one
CHAINED_FORCING = 0.1  # the first round of a stretch, at this share of its model's error
INNER_MARGIN = 0.3  # but never below this share of the target, unless progress halts
LEAST_MARGIN = 3e-3  # to which that share then falls
ROUGH = 3e-3  # times alpha: the residual at which it is worth looking for terms that enter
PATIENCE = 8  # rounds without progress before giving up
FIRST_DAMPING, DAMPING_FACTOR, LEAST_DAMPING, MOST_DAMPING = 0.25, 4.0, 0.01, 1e6  # times the mean curvature

# Likelihoods that the kernel follows

FOLLOWED_ROUNDS = 6  # after which a stretch goes on with damped models
LEAST_MODEL_ERROR = 0.02  # the share of its residual that even a move with a fresh Hessian is taken to leave
MOST_MOVES, MOST_RENEWALS = 25, 12  # at one alpha: in a call, and of the Gram matrix
PASSES_PER_MOVE = 100  # a nearly singular model is not worth more
LIKELIHOOD_WORK = 100  # multiply-adds that a row's derivatives are taken to cost

# Gram matrices

# The most, times the root of the number of fits: for a likelihood, and least squares.
GRAM_COLUMNS = (120, 400)
GRAM_COLUMNS_PER_ROW = 1.5
# Within these, overlapping norms get one if that is quicker: for a likelihood, and least squares.
FISTA_GRAM_COLUMNS = (400, 600), (400, 1200)
TABLE_WORK = 25  # multiply-adds that a row of a table is taken to cost
COMPRESSED_ROWS_PER_COLUMN = 2  # from which on least squares is restated on fewer rows
SINGLE_GRAM_WORK, ROUNDS_IN_SINGLE_PRECISION = 1e7, 8  # a likelihood's is in single precision past the first
# The relative l1 change in the curvature that wastes a round, and that ends its use.
STALE_GRAM_CHANGE = (0.1, 0.5)
# It doubles within these, each time that a fit takes so many rounds.
COUPLING_RANKS, ROUNDS_PER_RANK = (8, 512), 5
STALE_COUPLING_CHANGE = 0.03
STALE_GRAM_ROUNDS = 4  # any further round counts as wasted


def gram_pays(width: int, n: int, n_fits: int, quadratic: bool, working: int) -> bool:
    """For all columns of disjoint groups, when so many are in the working set."""
    if not 0 < width <= GRAM_COLUMNS[quadratic] * n_fits**0.5:
        return False
    if quadratic:
        return width <= max(GRAM_COLUMNS_PER_ROW * n, 128)
    return width * width * n <= 1e7 or (
        n >= 4 * width and (2 * working >= width or width <= max(100, min(n / 50, 300)))
    )


def round_work(fits: int, width: int, n: int) -> float:
    """In multiply-adds at the speed of BLAS, Python's share included."""
    return 4e6 + max(fits, 4) * (n * (2 * width + 200) + 10 * width**2)


def gram_work(width: int, n: int) -> float:
    return 3e6 + width * (n * (width / 4 + 60) + 100 * width)


# Active-set Newton steps. Work is in multiply-adds of single precision

WIDEST_NEWTON_STEP = 3000  # unknowns
STIFFNESS = 0.1  # of the loss's curvature: a term whose norm bends by more needs only one unknown
TURN_ACCURACY, TURN_STEPS = 1e-2, 50  # at which conjugate gradients end
PASSES_PER_TURN = 20  # what those are taken to cost
# Of any first-order pass, of a sweep for each coefficient, and of FISTA for each slot.
PASS_WORK = (5_000, 400, 600)
NEWTON_WORK = (150_000, 50, 0.2)  # of any step, and for the square and the cube of its unknowns
PASSES_PER_NEWTON_STEP = (0.15, 1.5)  # the fewest and the most before one, over its cost
PASSES_PER_SCORE = 500  # after which the score is renewed, as rounding grows with the distance from it
WALLS_PER_STEP = (10, 10)  # it meets at most so many, and one more for every so many coefficients

# Block descent

COMPLETE_ENTRIES = 400_000  # a design up to this size needs no screen
REMEMBERED_SCORES = 5
MOST_SUSPECTS = 0.1  # the share of all groups that is worth scoring one by one
FIRST_GROUPS = 20  # may enter at once; after that the working set at most doubles
STRONG_RULE_FLOOR = 0.7  # the rule admits no group whose score is below this share of its level
IDLE_SHARE = 0.95  # nor do the sweeps visit one below this
ANDERSON_MEMORY = 8  # sweeps
SWEEPS_PER_FULL_SWEEP = 3
WIDEST_GERSHGORIN = 32  # coefficients of a group
BOUND_RISE, BOUND_FALL, BOUND_ROUNDS = 1.5, 0.8, 5  # the step sizes are renewed past any of these

# Proximal gradient

FIRST_TERMS, FIRST_MAIN_EFFECTS = 50, 20  # may enter at once; after that the working set at most doubles
CONTINUATION_RATIO = 0.7  # alpha falls by this at a time: a longer fall floods the screen with candidates
CONTINUATION_ACCURACY = 0.02  # of each stage, over its alpha
CONTINUATION_END = 1e-4  # of alpha_max
CONTINUATION_GROWTH = 1.5  # a stage is repeated while the working set grows by this factor
PROX_SWEEPS = (8, 16, 32, 64, 128, 256, 512, 2048)  # between looks at the residual
PROX_SWEEPS_PER_STEP = 10
PROX_WORK_PER_SLOT = 50  # multiply-adds that a sweep is taken to cost
SWEEPS_BEFORE_NEWTON = 4
FISTA_PATIENCE = 6  # steps without progress before the prox is made more exact
STIFF_COLUMNS_PER_ROW, STIFF_COLUMNS = 4, 1500  # past both, terms of small groups take shorter steps
LOOKAHEAD = 0.94  # and the screen lists the candidates for an alpha this much lower
STIFF_FACTORS = (0.4, 1.5)  # on a norm's curvature: the least, and for each column per row that is not stiff
STIFF_STEPS = (15, 5)  # between renewals of those step sizes: at first, and more in each round
HELD_CANDIDATES = 10_000  # past so many, those that groups at zero can hold there are dropped first
HOLDING_ROUNDS = (4, 60)  # before any group is given up, and in all
FEW_TERMS = 60  # however wide, as products of factors are then applied by cell
TABLED_COLUMNS = 12  # from which on a product of a categorical variable is applied cell by cell


def all_terms_pay(terms: int, width: int, n: int, n_fits: int) -> bool:
    """Whether screening costs more than having every term in the working set from the start."""
    return (width <= 40 * n_fits**0.5 or terms <= min(FEW_TERMS, n_fits)) and width * n <= 1e8


# The screen of products

WIDE_PRODUCT = 100  # columns, from which on BLAS scores it
TILE_COLUMNS = (192, 1024)
DEAR_SCREEN = 3e7  # multiply-adds, from which on it pays to share and to remember screens
REMEMBERED_SHARE = 0.96  # of its threshold, above which a product is remembered
REMEMBERED_SAMPLES = 3  # as is one that would be among so many of the largest in the sample
CANDIDATES_PER_VARIABLE, CANDIDATE_GROWTH = 10, 3  # a stretch ends where its candidates are past both
WATCHED_VARIABLES = 100  # a quick look also scores all products of the working set's variables, up to so many
PAIRS_PER_SAMPLE, SAMPLED_PAIRS = 400, 16_000
PAIR_COST = (20, 8)  # of scoring one product alone, and more for each residual, over its share of a tile

# Cross-validation

# With fewer, small alphas cost less than a look at the validation error: for a likelihood, and least squares.
WATCHED_COLUMNS = (30, 120)
ALPHAS_PER_LOOK = (17, 12, 6)  # for groups, for products, and where small alphas are dear
DEAR_PRODUCTS = 500  # columns
# The shares of the grid before the first look and between others, if folds are rebuilt.
REBUILT_LOOKS = (0.5, 0.25)
CONDENSED_ROWS_PER_COLUMN, CONDENSED_ROWS = 4, 2000  # past both, folds come from cross products
KEPT_ENTRIES = 12_000_000  # of a design. A larger one is not kept in memory while the folds run
