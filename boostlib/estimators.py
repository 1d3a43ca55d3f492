"""Boosting on tabular data, as scikit-learn estimators."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from sklearn.model_selection import train_test_split

from boostlib import losses
from boostlib.boosting import check_learning_rate
from boostlib.kernels.compilation import announce_compilation
from boostlib.kernels.tree_grower import TreeSettings
from boostlib.learners import (
    MAX_DEPTH,
    AdaBoostTreeLearner,
    NewtonTreeLearner,
    RealBoostTreeLearner,
    TreeLearner,
)
from boostlib.tabular_model import TabularModel, TreeNode, format_node
from boostlib.tabular_training import EarlyStopping, Samples, fit_table, squeeze_outputs
from boostlib.validation import (
    check_choice,
    check_fraction,
    check_integer,
    check_non_negative,
    check_real,
)

DEFAULT_LEARNING_RATES = {"adaboost": 1.0, "realboost": 0.3, "gradient": 0.3}
REGRESSION_LOSSES = {"squared_error": losses.squared_error, "absolute_error": losses.absolute_error}
DEFAULT_MAX_BINS = 255
TABLE_FORMAT: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class BoostingEstimator(BaseEstimator):
    """What both estimators share. Missing values (NaN) and infinite values are allowed.

    n_estimators: the number of rounds.
    learning_rate: multiplies every tree; above 0 and below 2.
    max_depth: of each tree, from 1 (decision stumps) to 12.
    max_bins: each column is cut at its quantiles into at most this many bins, up to 256.
    l2_regularization: λ in a Newton tree's leaf values −G / (H + λ).
    min_split_gain: γ, the gain that a split must exceed, on XGBoost's scale.
    min_child_weight: the least sum of Hessians in a leaf.
    subsample: the fraction of the rows that each round draws, without replacement.
    max_features: the fraction of the columns that each split draws.
    n_iter_no_change: stop after this many rounds without a lower validation loss, and keep the
        best model. `validation_loss_` then holds that loss after each round.
    validation_fraction: the fraction of the rows that early stopping holds out.
    random_state: seeds the subsamples and the validation split.
    """

    n_estimators: int
    max_depth: int
    max_bins: int | None
    l2_regularization: float
    min_split_gain: float
    min_child_weight: float
    subsample: float
    max_features: float
    n_iter_no_change: int | None
    validation_fraction: float
    random_state: Any

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to `X` (samples, features). If that fails, the previous model stays.

        A weight of 2 is a repeated row. Weights whose mean is under 1 are rescaled to a mean of 1.
        """
        fitted = copy.copy(self)
        with announce_compilation():
            fitted._fit(X, y, sample_weight)
        self.__dict__ = fitted.__dict__
        return self

    def _fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        learning_rate = self._get_learning_rate()
        self._check_parameters(learning_rate)
        table, targets = self._validate_data(X, y=y, y_numeric=isinstance(self, RegressorMixin))
        samples = Samples(table, targets, None)
        if sample_weight is not None:
            weights = validate_weights(sample_weight, len(targets))
            samples = replace(samples, weights=weights)[weights > 0]
            mean_weight = weights[weights > 0].mean()
            samples = replace(samples, weights=weights[weights > 0] / min(mean_weight, 1))
        loss, encoded = self._encode_targets(samples.y)
        samples = replace(samples, y=encoded)

        rng = None
        if self.subsample < 1 or self.max_features < 1 or self.n_iter_no_change:
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        early_stopping = None
        if rng and self.n_iter_no_change:
            train_rows, validation_rows = self._split_rows(samples.y, int(rng.integers(2**31)))
            early_stopping = EarlyStopping(samples[validation_rows], self.n_iter_no_change)
            samples = samples[train_rows]

        settings = TreeSettings(
            self.max_depth,
            self.l2_regularization,
            self.min_split_gain,
            self.min_child_weight,
            self.max_features,
        )
        self.model_: TabularModel = fit_table(
            samples,
            loss,
            self._create_learner(settings, rng, samples),
            self.n_estimators,
            learning_rate,
            DEFAULT_MAX_BINS if self.max_bins is None else self.max_bins,
            self.subsample,
            rng,
            early_stopping,
        )
        self.n_estimators_ = self.model_.round_count
        self.validation_loss_ = np.array(early_stopping.losses if early_stopping else [])

    def _check_parameters(self, learning_rate: float) -> None:
        check_real("learning_rate", learning_rate)
        check_learning_rate("learning_rate", learning_rate)
        check_integer("n_estimators", self.n_estimators, 1)
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        for name in "l2_regularization", "min_split_gain", "min_child_weight":
            check_non_negative(name, getattr(self, name))
        for name in "subsample", "max_features", "validation_fraction":
            check_fraction(name, getattr(self, name))
        if self.n_iter_no_change is not None:
            check_integer("n_iter_no_change", self.n_iter_no_change, 1)

    def _split_rows(self, y: ndarray, seed: int) -> list[ndarray]:
        """Return the training and the validation rows. Every class keeps rows to train on."""
        rows = np.arange(len(y))
        strata = y if isinstance(self, ClassifierMixin) else None
        try:
            split = train_test_split(
                rows, test_size=self.validation_fraction, random_state=seed, stratify=strata
            )
            if strata is not None and len(np.unique(y[split[0]])) < len(np.unique(y)):
                raise ValueError("a class has no rows left to train on")
        except ValueError as error:
            raise ValueError(
                f"cannot hold out validation_fraction={self.validation_fraction}: {error}"
            ) from error
        return split

    def _get_learning_rate(self) -> float:
        raise NotImplementedError

    def _encode_targets(self, targets: ndarray) -> tuple[losses.Loss, ndarray]:
        """Return the loss, and the targets as it takes them."""
        raise NotImplementedError

    def _create_learner(
        self, settings: TreeSettings, rng: Generator | None, samples: Samples
    ) -> TreeLearner:
        return NewtonTreeLearner(settings, rng)

    def _compute_scores(self, X: ArrayLike) -> ndarray:
        table = self._validate_table(X)
        return squeeze_outputs(self.model_.compute_scores(table))

    def _iterate_scores(self, X: ArrayLike) -> Iterator[ndarray]:
        table = self._validate_table(X)
        return map(squeeze_outputs, self.model_.iterate_scores(table))

    def _validate_table(self, X: Any) -> ndarray:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        # scikit-learn's checks take longer than predicting a small table.
        is_plain = type(X) is np.ndarray and X.dtype in TABLE_FORMAT["dtype"] and X.size > 0
        if (
            is_plain
            and X.shape[1:] == (self.n_features_in_,)
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        return self._validate_data(X, reset=False)

    def _validate_data(self, X: Any, **options: Any) -> Any:
        """Call `validate_data`, whose errors do not name a DataFrame's non-numeric columns."""
        try:
            return validate_data(self, X, **options, **TABLE_FORMAT)
        except (TypeError, ValueError) as error:
            is_frame = hasattr(X, "select_dtypes")
            names = list(X.select_dtypes(exclude=["number", "bool"])) if is_frame else []
            if not names:
                raise
            raise ValueError(
                f"{error}\nThe columns {names} are not numeric. "
                "Drop them, or encode them, for example with OneHotEncoder."
            ) from error

    @property
    def feature_importances_(self) -> ndarray:
        """Each column's fraction of the total gain of all splits."""
        check_is_fitted(self)
        return self.model_.compute_importances()

    def get_trees(self, round_index: int) -> list[TreeNode]:
        """Return the root of a round's tree, or under the softmax loss, of each class's tree."""
        check_is_fitted(self)
        check_integer("round_index", round_index, -self.n_estimators_, self.n_estimators_ - 1)
        default_names = [f"x{column}" for column in range(self.n_features_in_)]
        column_names = list(getattr(self, "feature_names_in_", default_names))
        class_names = [f"class {label}" for label in getattr(self, "classes_", [])]
        return self.model_.describe_round(
            round_index % self.n_estimators_, column_names, class_names
        )

    def format_tree(self, round_index: int) -> str:
        """Return a round's tree as text. A leaf shows what it adds to the score."""
        return "\n\n".join(map(format_node, self.get_trees(round_index)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BoostingRegressor(RegressorMixin, BoostingEstimator):
    """Gradient boosting for a numeric target. `BoostingEstimator` lists the other parameters.

    loss: "squared_error", which estimates the mean, or "absolute_error", the median.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int = 3,
        max_bins: int = DEFAULT_MAX_BINS,
        *,
        l2_regularization: float = 1,
        min_split_gain: float = 0,
        min_child_weight: float = 0,
        subsample: float = 1,
        max_features: float = 1.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.min_split_gain = min_split_gain
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.max_features = max_features
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def predict(self, X: ArrayLike) -> ndarray:
        """Return each sample's predicted target."""
        return self._compute_scores(X)

    def staged_predict(self, X: ArrayLike) -> Iterator[ndarray]:
        """Yield the predictions after each round."""
        return self._iterate_scores(X)

    def _get_learning_rate(self) -> float:
        return self.learning_rate

    def _encode_targets(self, targets: ndarray) -> tuple[losses.Loss, ndarray]:
        check_choice("loss", self.loss, REGRESSION_LOSSES)
        loss = REGRESSION_LOSSES[self.loss]
        return loss, loss.encode_targets(targets, len(targets))


class BoostingClassifier(ClassifierMixin, BoostingEstimator):
    """Boosting for two or more classes. `BoostingEstimator` lists the other parameters.

    algorithm: "adaboost" (SAMME for more than two classes), "realboost" (two classes only), or
        "gradient" (Newton trees under the logistic or the softmax loss, as in XGBoost).
        Only "gradient" uses `l2_regularization`.
    learning_rate: by default 1 for "adaboost", and 0.3 for the others.
    """

    def __init__(
        self,
        algorithm: str = "adaboost",
        n_estimators: int = 100,
        learning_rate: float | None = None,
        max_depth: int = 1,
        max_bins: int | None = None,
        *,
        l2_regularization: float = 1,
        min_split_gain: float = 0,
        min_child_weight: float = 0,
        subsample: float = 1,
        max_features: float = 1.0,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.algorithm = algorithm
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.min_split_gain = min_split_gain
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.max_features = max_features
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def decision_function(self, X: ArrayLike) -> ndarray:
        """Return the scores F: (samples, classes), or for two classes, that of `classes_[1]`."""
        return self._compute_scores(X).T

    def staged_decision_function(self, X: ArrayLike) -> Iterator[ndarray]:
        """Yield the scores after each round."""
        return map(np.transpose, self._iterate_scores(X))

    def predict(self, X: ArrayLike) -> ndarray:
        """Return each sample's class."""
        return self._select_classes(self._compute_scores(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[ndarray]:
        """Yield each sample's class after each round."""
        return map(self._select_classes, self._iterate_scores(X))

    def predict_proba(self, X: ArrayLike) -> ndarray:
        """Return the probabilities (samples, classes), in the order of `classes_`."""
        scores = self._compute_scores(X)
        return self.model_.loss.apply_inverse_link(scores)

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[ndarray]:
        """Yield the probabilities after each round."""
        staged_scores = self._iterate_scores(X)
        return map(self.model_.loss.apply_inverse_link, staged_scores)

    def _select_classes(self, scores: ndarray) -> ndarray:
        return self.classes_[
            scores.argmax(axis=0) if scores.ndim == 2 else (scores > 0).astype(int)
        ]

    def _get_learning_rate(self) -> float:
        check_choice("algorithm", self.algorithm, DEFAULT_LEARNING_RATES)
        if self.learning_rate is None:
            return DEFAULT_LEARNING_RATES[self.algorithm]
        return self.learning_rate

    def _encode_targets(self, targets: ndarray) -> tuple[losses.Loss, ndarray]:
        if targets.dtype.kind not in "biu":  # integers are always classes, and the check is slow
            check_classification_targets(targets)
        self.classes_ = np.unique(targets)
        indices = np.searchsorted(self.classes_, targets)
        is_gradient = self.algorithm == "gradient"
        if len(self.classes_) == 1:
            raise ValueError("fitting needs samples of two classes, but y has only one class")
        if len(self.classes_) == 2:
            return losses.logistic if is_gradient else losses.exponential, (2 * indices - 1).astype(
                np.int8
            )
        if self.algorithm == "realboost":
            raise ValueError(
                'Only binary classification is supported by algorithm="realboost". For these '
                f'{len(self.classes_)} classes, use "adaboost", "gradient" or OneVsRestClassifier.'
            )
        return losses.softmax if is_gradient else losses.multiclass_exponential, indices

    def _create_learner(
        self, settings: TreeSettings, rng: Generator | None, samples: Samples
    ) -> TreeLearner:
        if self.algorithm == "gradient":
            return NewtonTreeLearner(settings, rng)
        settings = replace(settings, l2_regularization=0)
        if self.algorithm == "realboost":
            total_weight = len(samples.y) if samples.weights is None else samples.weights.sum()
            return RealBoostTreeLearner(settings, rng, total_weight)
        is_binary_stump = self.max_depth == 1 and len(self.classes_) == 2
        return AdaBoostTreeLearner(replace(settings, minimizes_error=is_binary_stump), rng)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.algorithm != "realboost"
        return tags


def validate_weights(sample_weight: ArrayLike, count: int) -> ndarray:
    """Return `sample_weight` as `count` floats."""
    if np.ndim(np.asarray(sample_weight)) == 0:
        sample_weight = np.full(count, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), not {weights.shape}")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and not all weights zero")
    return weights
