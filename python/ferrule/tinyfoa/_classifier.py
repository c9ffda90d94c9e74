import copy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import Context, softmax
from .._core._tinyfoa import Network, train
from ..data import dataset_in_memory

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "tinyfoa.Classifier needs scikit-learn 1.6 or later (pip install scikit-learn); "
        "tinyfoa.train does without it"
    ) from error

# Pixels stay as they are, at a quarter of the size.
_DTYPES = [np.float32, np.uint8]


class Classifier(ClassifierMixin, BaseEstimator):
    """A fully connected TinyFoA network, as a scikit-learn estimator.

    The parameters are those of `tinyfoa.train`, where 0 chooses what suits the data. Inputs need no
    scaling. Once it is fitted, `network_` can be saved, or exported as C.
    """

    network_: Network
    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        layers: int = 2,
        width: int = 512,
        epochs: int = 0,
        learning_rate: float = 0.0,
        batch: int = 100,
        slices: int = 2,
        schedule: Literal["slice", "freeze"] = "slice",
        memory_budget: int = 0,
        random_state: int | np.random.RandomState | None = 0,
        context: Context | None = None,
    ) -> None:
        self.layers = layers
        self.width = width
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch = batch
        self.slices = slices
        self.schedule = schedule
        self.memory_budget = memory_budget
        self.random_state = random_state
        self.context = context

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains a new network."""
        return self._learn(X, y, None, None)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Fine-tunes the network, which keeps the classes that y lacks and gains its new ones.

        Each call is a whole run with rehearsal, so give it a session's data and not one batch. The
        first needs two classes. One of `classes` that has had no sample has the probability 0.
        """
        return self._learn(X, y, getattr(self, "network_", None), classes)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        check_is_fitted(self, "network_")
        samples = validate_data(self, X, dtype=_DTYPES, reset=False)
        columns = np.searchsorted(self.classes_, self._learned)
        probabilities = np.zeros((len(samples), len(self.classes_)))
        probabilities[:, columns] = softmax(self.network_.logits(samples)).numpy()
        return probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each sample."""
        best: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _learn(
        self, X: ArrayLike, y: ArrayLike, start: Network | None, classes: ArrayLike | None
    ) -> Self:
        """After an error or Ctrl-C, the estimator is as it was."""
        learner = copy.copy(self)
        learner._train(X, y, start, classes)
        self.__dict__ = learner.__dict__
        return self

    def _train(
        self, X: ArrayLike, y: ArrayLike, start: Network | None, classes: ArrayLike | None
    ) -> None:
        samples, targets = validate_data(self, X, y, dtype=_DTYPES, reset=start is None)
        check_classification_targets(targets)
        present, labels = np.unique(targets, return_inverse=True)
        known = [present] if start is None else [present, self.classes_]
        every = unique_labels(*known, *([] if classes is None else [np.asarray(classes)]))
        # The network knows a class by its name, which must not change with the labels' dtype.
        names = {} if start is None else dict(self._names)
        for label in present.tolist():
            names.setdefault(label, str(label))

        options = self.get_params()
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        data = dataset_in_memory(samples, labels, [names[label] for label in present.tolist()])
        self.network_ = train(data, start=start, seed=seed, **options)

        self.classes_ = every
        self._names: dict[Any, str] = names
        by_name = {name: label for label, name in names.items()}
        self._learned = [by_name[name] for name in self.network_.schema.class_names]
