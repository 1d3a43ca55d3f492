import pickle
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from boostlib import BoostingClassifier, BoostingRegressor
from boostlib.binning import Binned
from boostlib.boosting import best_stump, boost
from boostlib.kernels import packed_bins
from tests.naive import grow_newton_tree

ALGORITHMS = ["adaboost", "realboost", "gradient"]


def create_table(rng, row_count=1500, missing_fraction=0):
    """Return integer features, which every library bins alike, and a noisy numeric target."""
    X = rng.integers(20, size=(row_count, 6)).astype(float)
    target = (X[:, 0] - 9) * (X[:, 1] - 9) / 20 + X[:, 2] / 3 - 4 + rng.logistic(size=row_count)
    X[:, :3][rng.random((row_count, 3)) < missing_fraction] = np.nan
    return X, target


@pytest.fixture
def binary_table(rng):
    X, target = create_table(rng)
    return X, (target > 0).astype(int)


@pytest.mark.parametrize(
    "estimator",
    [
        BoostingClassifier("adaboost", 12),
        BoostingClassifier("adaboost", 8, max_depth=2),
        BoostingClassifier("realboost", 8),
        BoostingClassifier("gradient", 8, max_depth=2),
        BoostingRegressor("squared_error", 20),
        BoostingRegressor("absolute_error", 30),
    ],
    ids=repr,
)
def test_estimator_passes_scikit_learn_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("class_count", [0, 2, 4])
@pytest.mark.parametrize(
    ("depth", "is_weighted", "missing_fraction", "l2", "gamma", "min_weight"),
    [
        (1, False, 0, 1, 0, 0),
        (3, True, 0, 1, 0, 0),
        (3, False, 0.2, 1, 0, 0),
        (4, True, 0.2, 5, 2, 9.5),
    ],
)
def test_gradient_boosting_equals_xgboost(
    class_count, depth, is_weighted, missing_fraction, l2, gamma, min_weight, rng
):
    X, y = create_table(rng, 1500, missing_fraction)
    new_X, _ = create_table(rng, 500, missing_fraction)
    weights = rng.uniform(0.5, 2, len(y)) if is_weighted else None
    shared = {
        "n_estimators": 20,
        "learning_rate": 0.3,
        "max_depth": depth,
        "min_child_weight": min_weight,
    }
    ours = BoostingClassifier("gradient") if class_count else BoostingRegressor()
    ours.set_params(l2_regularization=l2, min_split_gain=gamma, **shared)
    reference_type = xgboost.XGBClassifier if class_count else xgboost.XGBRegressor
    reference = reference_type(
        reg_lambda=l2, gamma=gamma, n_jobs=1, importance_type="total_gain", **shared
    )
    if class_count:
        y = np.digitize(y, [0, 2, 3][: class_count - 1])
    method = "predict_proba" if class_count else "predict"
    actual, expected = (
        getattr(model.fit(X, y, sample_weight=weights), method)(np.r_[X, new_X])
        for model in (ours, reference)
    )
    assert np.allclose(actual, expected, 0, 2e-5)
    assert np.allclose(ours.feature_importances_, reference.feature_importances_, 0, 1e-4)


@pytest.mark.parametrize(("class_count", "depth"), [(2, 2), (4, 1), (4, 3)])
def test_adaboost_equals_scikit_learn_samme(class_count, depth, rng):
    X, target = create_table(rng)
    y = np.digitize(target, [0, 2, 3][: class_count - 1])
    reference = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth), n_estimators=10, learning_rate=0.8
    ).fit(X, y)
    indicators = [np.eye(class_count)[tree.predict(X)] for tree in reference.estimators_]
    expected = np.tensordot(reference.estimator_weights_ / 2, indicators, 1)
    ours = BoostingClassifier("adaboost", 10, 0.8, depth).fit(X, y)
    assert np.allclose(
        ours.decision_function(X), expected if class_count > 2 else expected @ [-1, 1]
    )
    assert np.array_equal(ours.predict(X), reference.predict(X))


def test_adaboost_stumps_equal_the_textbook_learner(binary_table):
    X, y = binary_table
    *_, (_, last) = zip(range(30), boost(Binned(X.T, 20), y, best_stump), strict=False)
    assert np.allclose(
        BoostingClassifier(n_estimators=30).fit(X, y).decision_function(X), last.scores
    )


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_regressor_equals_scikit_learn(loss, rng):
    X, y = create_table(rng)
    expected = (
        GradientBoostingRegressor(loss=loss, n_estimators=10, max_depth=2, random_state=0)
        .fit(X, y)
        .predict(X)
    )
    assert np.allclose(
        BoostingRegressor(loss, 10, 0.1, 2, l2_regularization=0).fit(X, y).predict(X), expected
    )


@given(
    st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([5, 70]), st.sampled_from([4, 255])
)
def test_regressor_equals_naive_tree_on_mixed_columns(seed, depth, dense_count, max_bins):
    rng = np.random.default_rng(seed)
    one_hot = np.eye(5)[rng.integers(5, size=150)]
    sparse = rng.integers(1, 3, (150, 4)) * (rng.random((150, 4)) < 0.05)
    X = np.c_[one_hot, np.ones(150), sparse, rng.integers(3, size=(150, dense_count)), one_hot * 2]
    X[:, [7, 11]] += np.where(rng.random((150, 2)) < [0.1, 0.7], np.nan, 0)
    y = np.nansum(X[:, :12] * rng.normal(size=12), axis=1) + rng.normal(size=150)
    bins = np.r_[np.nan_to_num(X.T, nan=9), np.nan_to_num(X.T[[7, 11]], nan=-1)]
    tree = grow_newton_tree(
        bins, y.mean() - y, np.ones(150), np.ones(150, bool), depth, 1, 0.3, 2.5
    )
    model = BoostingRegressor(
        "squared_error", 1, 1.0, depth, max_bins, min_split_gain=0.3, min_child_weight=2.5
    )
    for max_unpacked_bytes in 0, 10**6:  # partition from the packed words, and from columns
        with patch.object(packed_bins, "MAX_UNPACKED_BYTES", max_unpacked_bytes):
            assert model.fit(X, y).predict(X) == pytest.approx(y.mean() + tree)


@pytest.mark.parametrize(("column_count", "max_bins"), [(14, 255), (14, 16), (60, 255), (110, 16)])
def test_fit_does_not_depend_on_threads(column_count, max_bins, rng, monkeypatch):
    X = rng.integers(12, size=(30_000, column_count)).astype(np.float32)
    y = X[:, 0] * X[:, -1] + X[:, 7] + rng.normal(size=len(X))
    X[::3, 7] = np.nan
    predictions = []
    for thread_count in "1", "2", "5":
        monkeypatch.setenv("BOOSTLIB_THREADS", thread_count)
        predictions.append(
            BoostingRegressor("squared_error", 3, 0.5, 4, max_bins).fit(X, y).predict(X)
        )
    assert np.array_equal(predictions[0], predictions[1])
    assert np.array_equal(predictions[0], predictions[2])
    reference = xgboost.XGBRegressor(n_estimators=3, learning_rate=0.5, max_depth=4, n_jobs=1)
    assert np.allclose(predictions[0], reference.fit(X, y).predict(X), 0, 1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("scale", [1e-9, 1e12, 1e-150])
def test_regressor_trees_do_not_depend_on_the_scale_of_the_targets(loss, scale, rng):
    X, y = create_table(rng, 300)
    expected = BoostingRegressor(loss, 20).fit(X, y).predict(X)
    assert np.allclose(BoostingRegressor(loss, 20).fit(X, scale * y).predict(X) / scale, expected)


@pytest.mark.parametrize("depth", [1, 2])
def test_realboost_predicts_half_the_smoothed_log_odds(depth):
    X = np.repeat([[0], [1]], 4, axis=0)
    model = BoostingClassifier("realboost", 1, 1.0, depth).fit(X, [0, 0, 0, 1, 1, 1, 1, 1])
    assert model.decision_function([[0], [1]]) == pytest.approx(0.5 * np.log([2 / 4, 5 / 1]))
    assert model.predict_proba([[1]])[0] == pytest.approx([1 / 6, 5 / 6])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classifier_learns_a_disjunction_of_binary_columns(algorithm, rng):
    X = rng.random((600, 3)) < 0.2
    assert BoostingClassifier(algorithm).fit(X, X.any(axis=1)).score(X, X.any(axis=1)) == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("filler", [0, np.nan])
@pytest.mark.parametrize("filler_fraction", [0.9, 0.997])
def test_classifier_resolves_the_rare_values_of_a_column(algorithm, filler, filler_fraction, rng):
    is_rare = rng.random(20_000) > filler_fraction
    X = np.where(is_rare, rng.uniform(1, 100, 20_000), filler)[:, None]
    y = X[:, 0] > 50
    assert BoostingClassifier(algorithm).fit(X, y).score(X[is_rare], y[is_rare]) > 0.99


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classifier_finds_a_rare_class_in_the_tail(algorithm):
    x = np.arange(1000)
    assert BoostingClassifier(algorithm).fit(x[:, None], x > 949).predict(x[:, None]).sum() == 50


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("weight", [1 / 1500, 1e-6])
def test_fit_rescales_small_weights(algorithm, weight, binary_table):
    X, y = binary_table
    expected = BoostingClassifier(algorithm, 20).fit(X, y).decision_function(X)
    model = BoostingClassifier(algorithm, 20).fit(X, y, np.full(len(y), weight))
    assert np.allclose(model.decision_function(X), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fit_ignores_a_monotonic_transform_with_infinities(algorithm, binary_table):
    X, y = binary_table
    skewed = np.select([X == 19, X == 0], [np.inf, -np.inf], np.exp(X))
    model = BoostingClassifier(algorithm, 10)
    expected = model.fit(X, y).decision_function(X)
    assert np.array_equal(model.fit(skewed, y).decision_function(skewed), expected)


def test_failed_fit_keeps_the_previous_model(binary_table):
    X, y = binary_table
    model = BoostingClassifier("gradient", 5)
    with pytest.raises(ValueError, match="only one class"):
        model.fit(X, np.zeros(len(y)))
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="only one class"):
        model.fit(X[:, :1], np.zeros(len(y)))
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.predict(X[:, :1])
    assert np.array_equal(model.predict_proba(X), expected)


def test_set_params_and_pickling_leave_predictions_unchanged(binary_table):
    X, y = binary_table
    model = BoostingClassifier("gradient", 5).fit(X, y)
    expected = model.predict_proba(X)
    model.set_params(algorithm="adaboost", learning_rate=0.01, n_estimators=1)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("algorithm", "class_count"),
    [*((name, 2) for name in ALGORITHMS), ("adaboost", 3), ("gradient", 3)],
)
def test_staged_methods_equal_the_shorter_models(algorithm, class_count, rng):
    X, target = create_table(rng)
    y = np.digitize(target, [0, 2][: class_count - 1])
    long, short = (BoostingClassifier(algorithm, n, max_depth=2).fit(X, y) for n in (6, 3))
    for method in "decision_function", "predict_proba", "predict":
        stages = list(getattr(long, f"staged_{method}")(X))
        assert len(stages) == long.n_estimators_ == 6
        assert np.allclose(stages[2], getattr(short, method)(X))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classifier_takes_a_frame_with_text_labels_and_informative_gaps(algorithm, rng):
    frame = pd.DataFrame(
        {"constant": 1, "noise": rng.random(90), "gaps": rng.random(90), "empty": np.nan}
    )
    labels = pd.Series(["ill", "well", "well"] * 30)
    frame.loc[labels == "ill", "gaps"] = np.nan
    model = BoostingClassifier(algorithm, 10).fit(frame, labels)
    assert model.predict(frame).tolist() == labels.tolist()
    assert model.feature_importances_ == pytest.approx([0, 0, 1, 0])
    assert model.format_tree(0).startswith("gaps is not missing\n")


def test_format_tree_by_hand():
    frame = pd.DataFrame({"area": [20, 30, 80, 90, np.nan, 90], "floor": [1, 1, 1, 5, 1, 5]})
    model = BoostingRegressor("squared_error", 1, 1.0, 2, l2_regularization=0)
    assert model.fit(frame, [2, 2, 14, 20, 2, 20]).format_tree(0).splitlines() == [
        "area <= 55 or missing",
        "|-- yes: -8",
        "`-- no: area <= 85",
        "    |-- yes: +4",
        "    `-- no: +10",
    ]
    with pytest.raises(ValueError, match="round_index"):
        model.format_tree(1)


def test_format_tree_prints_thresholds_that_separate_large_values():
    X = 1.7e9 + np.arange(4.0)[:, None]
    assert (
        BoostingRegressor(max_depth=1)
        .fit(X, [0, 0, 1, 1])
        .format_tree(0)
        .startswith("x0 <= 1700000001.5\n")
    )


def test_subsample_fits_each_tree_to_that_fraction_of_the_rows(rng):
    y = 2.0 ** np.arange(20)  # a subset's sum shows its members
    model = BoostingRegressor(
        "squared_error", 1, 1.0, l2_regularization=0, subsample=0.25, random_state=0
    )
    subset_sum = 5 * model.fit(np.zeros((20, 1)), y).predict([[0]])[0]
    assert subset_sum == pytest.approx(round(subset_sum), abs=1e-6)
    assert round(subset_sum).bit_count() == 5


def test_max_features_draws_columns_for_each_split(rng):
    X = rng.normal(size=(200, 1)).repeat(4, axis=1)  # of equal columns, the first allowed one wins
    model = BoostingRegressor("squared_error", 600, 0.001, 1, max_features=0.5, random_state=0)
    assert model.fit(X, X[:, 0]).feature_importances_ == pytest.approx(
        [1 / 2, 1 / 3, 1 / 6, 0], abs=0.06
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("options", [{"subsample": 0.5}, {"max_features": 0.1}])
def test_random_state_determines_a_subsampled_model(algorithm, options, binary_table):
    X, y = binary_table
    models = [
        BoostingClassifier(algorithm, 40, random_state=seed, **options).fit(X, y)
        for seed in (0, 0, 1)
    ]
    first, same, other = (model.decision_function(X) for model in models)
    assert np.array_equal(first, same)
    assert not np.allclose(first, other)
    assert [model.n_estimators_ for model in models] == [40] * 3


@pytest.mark.parametrize(
    ("model", "edges"),
    [
        (BoostingRegressor(learning_rate=0.3), None),
        (BoostingClassifier("gradient"), [0]),
        (BoostingClassifier("gradient"), [0, 2]),
        (BoostingClassifier(), [0, 2]),
    ],
)
def test_early_stopping_keeps_the_round_with_the_least_validation_loss(model, edges, rng):
    X, y = create_table(rng, 500)
    y = np.digitize(y, edges) if edges else y
    model.set_params(
        n_estimators=1000, max_depth=3, n_iter_no_change=7, validation_fraction=0.3, random_state=0
    )
    curve = model.fit(X, y).validation_loss_
    assert model.n_estimators_ == curve.argmin() + 1 == len(curve) - 7
    shorter = clone(model).set_params(n_estimators=model.n_estimators_).fit(X, y)
    assert np.array_equal(shorter.predict(X), model.predict(X))


def test_inspection_recovers_a_known_function(rng):
    X = rng.uniform(-1, 1, (2000, 3))
    y = 2 * X[:, 0] + X[:, 1] ** 2
    model = BoostingRegressor().fit(X, y)
    dependence = partial_dependence(model, X, [0], grid_resolution=5)
    assert dependence["average"][0] == pytest.approx(
        2 * dependence["grid_values"][0] + 1 / 3, abs=0.1
    )
    importances = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert importances == pytest.approx(2 * np.array([4 / 3, 4 / 45, 0]) / y.var(), abs=0.1)
    classifier = BoostingClassifier("gradient", 20).fit(X, np.digitize(y, [-1, 1]))
    assert (
        np.diff(partial_dependence(classifier, X, [0], grid_resolution=3)["average"][2]) > 0
    ).all()


def test_grid_search_finds_the_depth_that_xor_needs(rng):
    X = rng.normal(size=(300, 2))
    pipeline = make_pipeline(StandardScaler(), BoostingClassifier("gradient", 30))
    search = GridSearchCV(pipeline, {"boostingclassifier__max_depth": [1, 2]}, cv=2)
    stumps, trees = search.fit(X, X.prod(axis=1) > 0).cv_results_["mean_test_score"]
    assert stumps < 0.65
    assert trees > 0.9


@pytest.mark.parametrize(
    "column",
    [["Oslo", "Rome"], pd.Categorical(["Oslo", "Rome"]), pd.date_range("2020", periods=2)],
    ids=["text", "category", "date"],
)
def test_fit_and_predict_name_non_numeric_columns(column):
    frame = pd.DataFrame({"area": [20, 30], "is_new": [True, False], "city": [0, 1]})
    regressor = BoostingRegressor(n_estimators=1).fit(frame, [1, 2])
    invalid_frame = frame.assign(city=column)
    with pytest.raises(ValueError, match=r"columns \['city'\] are not numeric"):
        regressor.fit(invalid_frame, [1, 2])
    with pytest.raises(ValueError, match=r"columns \['city'\] are not numeric"):
        regressor.predict(invalid_frame)


def test_realboost_rejects_three_classes():
    with pytest.raises(ValueError, match="Only binary classification"):
        BoostingClassifier("realboost").fit(*datasets.load_iris(return_X_y=True))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classifier_gives_even_odds_without_information(algorithm):
    model = BoostingClassifier(algorithm, 3).fit(np.ones((4, 2)), [0, 1, 0, 1])
    assert model.predict_proba([[1, 1]]).tolist() == [[0.5, 0.5]]
    assert model.feature_importances_.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("algorithm", "SAMME"),
        ("n_estimators", 0),
        ("learning_rate", 0),
        ("learning_rate", 2.5),
        ("max_depth", 13),
        ("max_bins", 257),
        ("l2_regularization", -1),
        ("min_split_gain", np.nan),
        ("min_child_weight", "1"),
        ("subsample", 0),
        ("max_features", 3),
        ("n_iter_no_change", 0),
        ("validation_fraction", 2),
    ],
)
def test_fit_names_an_invalid_parameter(name, value):
    with pytest.raises(ValueError, match=f"{name} .* not '?{value}"):
        BoostingClassifier(**{name: value}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("options", [{}, {"max_features": 0.5, "random_state": 0}])
def test_softmax_fit_does_not_depend_on_threads(options, rng, monkeypatch):
    X, target = create_table(rng, 20_000)
    y = np.digitize(target, [-1, 0, 2, 3])
    scores = []
    for thread_count in "1", "2", "4", "6":  # whole trees for each thread, and shared trees
        monkeypatch.setenv("BOOSTLIB_THREADS", thread_count)
        model = BoostingClassifier("gradient", 3, max_depth=3, **options)
        scores.append(model.fit(X, y).decision_function(X))
    assert all(np.array_equal(scores[0], other) for other in scores[1:])
