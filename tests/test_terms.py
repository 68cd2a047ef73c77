import pickle
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.interpolate import BSpline

from structsparse.models.terms import Terms, as_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.uniform(15, 45, 60),
            "race": np.tile(["white", "black", "other"], 20),
            "visits": np.arange(60) % 4,
        }
    )


def learn(X, formula=None, groups=None):
    return Terms.learn(as_table(X), formula, groups)


def relearn(terms, table, training):
    """The encoder and the whole matrix of the fold that has these training rows."""
    weights = np.zeros(len(table))
    weights[training] = 1
    return terms.relearn(table, terms.matrix(table), terms.level_codes(table), weights)


def cubic_basis(training, x):
    low, high = training.min(), training.max()
    knots = np.r_[[low] * 4, np.quantile(training, [1 / 3, 2 / 3]), [high] * 4]
    return BSpline.design_matrix(np.clip(x, low, high), knots, 3).toarray()[:, 1:]


def test_arrays_are_not_copied_and_labels_keep_their_type():
    X = np.ones((3, 5))
    terms, matrix = learn(X, groups=[np.int64(7), None, ("a", 1), 7, "7"])
    assert matrix is X
    assert terms.labels == [7, None, ("a", 1), "7"]
    assert type(terms.labels[0]) is int
    assert terms.term_of_column.tolist() == [0, 1, 2, 0, 3]
    assert terms.inputs(7) == [0, 3]
    assert terms.column_names == ["x0", "x1", "x2", "x3", "x4"]
    assert not terms.learns_from_rows


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], "2 labels, but X has 3"),
        ([1, np.nan, 2], "missing label"),
        (pd.array([1, None, 2]), "missing label"),
        ("abc", "sequence"),
        ([[0], [1], [2]], "hashable"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        learn(np.eye(3), groups=groups)


def test_bad_arrays_and_combinations(frame):
    with pytest.raises(ValueError, match=r"Column 1 .*inf.* row 0"):
        learn([[1, np.inf]])
    with pytest.raises(ValueError, match=r"Column 0 .*NaN"):
        learn(np.ma.array([[1, 2]], mask=[[True, False]]))
    with pytest.raises(ValueError, match="Sparse X contains NaN"):
        as_table(sparse.eye(3) * np.nan)
    with pytest.raises(ValueError, match="DataFrame"):
        learn(np.eye(3), "x0")
    with pytest.raises(ValueError, match="either formula or groups"):
        learn(frame, "age", [1, 2, 3])


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
@pytest.mark.parametrize("formula", [None, "."])
def test_factors_match_pandas_dummies(frame, dtype, formula):
    terms, matrix = learn(frame.astype({"race": dtype}), formula)
    dummies = pd.get_dummies(frame.race, drop_first=True)
    assert_array_equal(matrix, np.c_[frame.age, dummies, frame.visits])
    assert terms.labels == ["age", "race", "visits"]
    assert terms.column_names == ["age", "race[other]", "race[white]", "visits"]
    assert terms.levels == {"race": ["black", "other", "white"]}
    assert_array_equal(terms.matrix(frame.iloc[[0], ::-1]), matrix[[0]])
    training = frame.race != "other"
    assert_array_equal(relearn(terms, frame, training)[1][training], matrix[training])
    with pytest.raises(ValueError, match="'race' has the unseen level 'green'"):
        terms.matrix(frame.assign(race="green"))
    with pytest.raises(ValueError, match="'age' must hold numbers, but has 'old'"):
        terms.matrix(frame.assign(age="old"))
    with pytest.raises(ValueError, match="no column 'age'"):
        terms.matrix(frame.drop(columns="age"))


@pytest.mark.parametrize(
    "groups",
    [["a", "b", "a"], pd.Series(["a", "b", "a"]), pd.Series({"race": "b", "age": "a", "visits": "a"})],
)
def test_groups_of_frame_columns(frame, groups):
    terms, _ = learn(frame, groups=groups)
    assert terms.term_of_column.tolist() == [0, 1, 1, 0]
    assert terms.inputs("a") == ["age", "visits"]


def test_a_series_of_groups_without_names_goes_by_position():
    terms, _ = learn(pd.DataFrame(np.eye(3), columns=[2, 0, 1]), groups=pd.Series(["a", "b", "b"]))
    assert terms.inputs("a") == [2]


@pytest.mark.parametrize("formula", [None, "."])
def test_dtypes(formula):
    table = pd.DataFrame(
        {
            "flag": pd.array([True, False, True]),
            "count": pd.array([1, 2, 3]),
            "single": np.float32([0.5, 1, 2]),
            "boxed": [Decimal("1.5"), 2, True],
            "size": pd.Categorical(["s", "l", "s"], ["xs", "s", "m", "l"]),
            "site": "here",
        }
    )
    terms, matrix = learn(table, formula)
    assert_array_equal(matrix.T, [[1, 0, 1], [1, 2, 3], [0.5, 1, 2], [1.5, 2, 1], [0, 1, 0], [0, 0, 0]])
    assert terms.levels == {"size": ["s", "l"], "site": ["here"]}


@pytest.mark.parametrize("formula", [None, "x", "scale(x)"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2", "2,5"], "looks numeric.*'1,5' at row 0"),
        (["1", "2", "about 3"], "looks numeric.*'about 3' at row 2"),
        ([1, 2, "3"], "looks numeric.*'3' at row 2"),
        ([f"id{k}" for k in range(30)], "identifier.*'id0'"),
        (pd.date_range("2020-01-01", periods=3), "Timestamp"),
        ([1.0, np.nan], "missing value.*row 1"),
        (pd.array([1, None]), "missing value.*row 1"),
        (["a", None], "missing value.*row 1"),
        ([1.0, -np.inf], "infinite value.*row 1"),
    ],
)
def test_doubtful_columns_are_refused(values, message, formula):
    with pytest.raises(ValueError, match=f"Column 'x' .*{message}"):
        learn(pd.DataFrame({"x": values}), formula)


def test_category_dtype_and_c_opt_in():
    table = pd.DataFrame({"x": ["1", "2", "3"]})
    for terms, matrix in (learn(table.astype("category")), learn(table, "C(x)")):
        assert_array_equal(matrix, np.eye(3)[:, 1:])
        assert terms.levels == {"x": ["1", "2", "3"]}


def test_formula_keeps_order_and_text(frame):
    terms, matrix = learn(frame.assign(unused=np.nan), "age:race + bs(age,df = 5) + C(visits, Treatment(2))")
    assert terms.labels == ["age:race", "bs(age,df = 5)", "C(visits, Treatment(2))"]
    assert terms.column_names[2:4] == ["age:race[white]", "bs(age,df = 5)[1]"]
    assert terms.inputs("age:race") == ["age", "race"]
    assert terms.levels["visits"] == [2, 0, 1, 3]
    slopes = pd.get_dummies(frame.race).mul(frame.age, axis=0)
    visits = pd.get_dummies(frame.visits)[[0, 1, 3]]
    assert_allclose(matrix, np.c_[slopes, cubic_basis(frame.age, frame.age), visits], atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(terms)).matrix(frame[:5]), matrix[:5])


def test_crossed_factors_span_their_cells(frame):
    terms, matrix = learn(frame, "race * C(visits)")
    assert np.linalg.matrix_rank(np.c_[matrix, np.ones(60)]) == matrix.shape[1] + 1 == 12
    cell = matrix[:, terms.column_names.index("race[white]:C(visits)[2]")]
    assert_array_equal(cell, (frame.race == "white") & (frame.visits == 2))


def test_a_fold_learns_from_its_own_rows_and_splines_are_held_outside(frame):
    frame.loc[59, "age"] *= 1000
    terms, _ = learn(frame, "bs(age, df=5) + scale(age)")
    fold, matrix = relearn(terms, frame, slice(40))
    training = frame.age[:40]
    expected = np.c_[cubic_basis(training, frame.age), (frame.age - training.mean()) / training.std()]
    assert terms.learns_from_rows
    assert_allclose(matrix, expected, atol=1e-12)
    assert_allclose(fold.matrix(frame), expected, atol=1e-12)
    assert_allclose(terms.matrix(frame)[:, :5], cubic_basis(frame.age, frame.age), atol=1e-12)


@pytest.mark.parametrize(
    "term",
    [
        "poly(x, 3)",
        "scale(x)",
        "bs(x, df=5)",
        "bs(x, knots=[2])",
        "cr(x, df=4)",
        "cr(x, knots=[2])",
        "cc(x, df=3)",
    ],
)
@pytest.mark.parametrize("n_distinct", [1, 2])
def test_folds_with_few_values(term, n_distinct):
    table = pd.DataFrame({"x": np.repeat([0.0, 0.7, 1.3, 3, 4], 3)})
    terms, matrix = learn(table, term)
    fold, _ = relearn(terms, table, slice(3 * n_distinct))
    assert fold.matrix(table).shape == matrix.shape
    assert np.abs(fold.matrix(table)).max() < 100


def test_poly_matches_qr(frame):
    _, matrix = learn(frame, "poly(age, 3)")
    q, r = np.linalg.qr(np.vander(frame.age - 30, 4, increasing=True))
    assert_allclose(matrix, (q * np.sign(np.diag(r)))[:, 1:], atol=1e-10)


def test_odd_names_keep_their_own_state():
    x = np.array([1.0, 2, 6])
    table = pd.DataFrame(
        {"a b": x, "a-b": 30 * x, "class": 2 * x, "scale": 3 * x, 5: -x, "a.b": x}, index=[0, 0, 1]
    )
    terms, matrix = learn(table, "scale(`a b`) + scale(Q('a-b')) + scale(`class`) + scale(scale) + `5` + a.b")
    assert terms.labels == ["scale(`a b`)", "scale(Q('a-b'))", "scale(`class`)", "scale(scale)", 5, "a.b"]
    assert_allclose(matrix.T, [(x - 3) / x.std(ddof=1)] * 4 + [-x, x])


def test_truth_values_add_up_as_numbers():
    table = pd.DataFrame({"u": [True, True, False], "v": [True, False, False], "x": [1, 2, 3]})
    _, matrix = learn(table, "I(u + v) + I((x > 1) + (x > 2) - u) + I(u & ~v)")
    assert_array_equal(matrix.T, [[2, 1, 0], [-1, 0, 2], [0, 1, 0]])


@pytest.mark.parametrize("formula", ["(age + visits)**2", ".^2"])
def test_a_power_of_a_sum_crosses_its_terms(frame, formula):
    assert set(learn(frame[["age", "visits"]], formula)[0].labels) == {"age", "visits", "age:visits"}


def test_integer_powers_do_not_overflow():
    terms, matrix = learn(pd.DataFrame({"x": np.int8([100, 2])}), "I(x**2) + exp10(x)")
    assert_allclose(matrix, [[1e4, 1e100], [4, 100]])
    assert not terms.learns_from_rows


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("visits ~ age", "right-hand side"),
        ("race - 1", "fit_intercept"),
        ("0 + race", "fit_intercept"),
        ("", "needs terms"),
        ("age + age^2", r"I\(age \*\* 2\)"),
        ("log(`age`)**2", r"I\(log\(`age`\) \*\* 2\)"),
        ("2:age", "needs terms"),
        ("bs(age", "Cannot read"),
        ("age +", "Cannot read"),
        ("age race", "Cannot read"),
        ("age | race", "Cannot read"),
        ("bs(agee, df=4)", "'agee'; the nearest is 'age'"),
        (". - Race", "'Race'; the nearest is 'race'"),
        ("I(age * frame)", "no column 'frame'"),
        ("spline(age)", "Cannot compute.*spline"),
        ("log(visits)", r"'log\(visits\)' has an infinite value"),
        ("sqrt(visits - 1)", "missing value"),
        ("I(age - age.mean())", "depends on other rows"),
        ("I(age > age.median())", "depends on other rows"),
        ("C(age > age.median())", "depends on other rows"),
        ("np.cumsum(age)", "depends on other rows"),
        ("np.mean(age)", "for each row"),
        ("C(race, Sum)", "reference coding"),
        ("C(race, Treatment('green'))", "does not occur"),
    ],
)
def test_bad_formulas(frame, formula, message):
    with pytest.raises(ValueError, match=message):
        learn(frame, formula)


@pytest.mark.parametrize(("pattern", "count"), [("patient {}", 60), ("{} kg", 15), ("2024-01-{:02}", 15)])
def test_text_with_many_levels_is_not_a_factor_in_silence(pattern, count):
    X = pd.DataFrame({"x": [pattern.format(1 + k % count) for k in range(300)]})
    with pytest.warns(UserWarning, match=f"'x' is read as a factor with {count} levels"):
        learn(X)
    with warnings.catch_warnings(action="error"):
        assert learn(X.astype("category"))[1].shape == learn(X, "C(x)")[1].shape == (300, count - 1)
