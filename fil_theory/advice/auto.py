"""`AutoStrategy`: raw tables in, one blended model out."""

import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from fil_theory import storage
from fil_theory.advice import scorers
from fil_theory.advice.previous_model import PreviousModel, logistic_from_dict, logistic_to_dict
from fil_theory.data.cells import note
from fil_theory.data.encoding import Encoder, as_frame
from fil_theory.data.folds import StageKFold
from fil_theory.data.labels import describe_counts, encode_classes
from fil_theory.data.stages import locate_stages
from fil_theory.errors import InputError
from fil_theory.linear.scoring import two_columns
from fil_theory.strategies.base import Staged, default_folds
from fil_theory.strategies.reuse import KeepsPreviousModel

MAX_ENCODED_COLUMNS = 20_000
_TUNING_ROWS = 10_000  # of each stage
_CHUNK_CELLS = 5_000_000


class AutoStrategy(KeepsPreviousModel, ClassifierMixin, BaseEstimator):
    """A blend of the four strategies and boosted trees, cross-validated on current rows.

    It takes raw frames: text, dates, blanks and ids are handled. With three or more classes it
    fits each against the rest.

    Parameters
    ----------
    new_features : names or positions, optional. By default inferred from the block of gaps.
    previous_model : any fitted classifier, optional
        Its score becomes a feature, so the previous rows need not be at hand. Its columns are
        matched by name. It must not have been trained on the current rows.
    cv : the number of folds
    random_state, n_jobs : as in scikit-learn

    Attributes
    ----------
    classes_, n_previous_, feature_names_in_ (the columns in use), dropped_ ({name: reason}),
    weights_ (the blend: {candidate: weight}, averaged over the classes)
    """

    def __init__(
        self,
        new_features: Any = None,
        previous_model: Any = None,
        cv: int = 5,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.new_features = new_features
        self.previous_model = previous_model
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, previous: ArrayLike | None = None) -> Self:
        """Fit on both stages. Without the mask, previous rows are those lacking new features."""
        with threadpool_limits(1, "blas"):  # the products are small, and results stay identical
            self._fit_candidates(X, y, previous)
        del self._candidates
        for name, reason in self.dropped_.items():
            note(f"dropped column {name!r}: {reason}")
        return self

    def _fit_candidates(
        self, X: Any, y: ArrayLike, previous: ArrayLike | None, loss: str = "logistic",
        without_new: bool = False, only: tuple[str, ...] = (),
    ) -> Self:  # fmt: skip
        """Fit, and keep every candidate for `_candidate`; or fit `only` some, and no blend."""
        from fil_theory.advice.candidates import Panel

        frame = as_frame(X)
        self.classes_, codes = encode_classes(y)
        if len(codes) != len(frame):
            raise InputError(f"X has {len(frame)} rows, but y has {len(codes)} labels")
        new, mask = locate_stages(
            frame.isna().to_numpy(), frame.columns, self.new_features, previous
        )
        if np.bincount(codes[~mask], minlength=len(self.classes_)).min() < 2:
            counts = describe_counts(self.classes_, codes[~mask])
            raise InputError(f"each class needs at least 2 current rows; the counts are {counts}")
        new_features = list(frame.columns[new])
        self.encoder_, self.n_previous_ = Encoder.fit(frame, mask, new_features), int(mask.sum())
        if self.encoder_.new.all():
            raise InputError(f"no usable old column is left; dropped: {self.dropped_}")
        if len(self.encoder_.new) > MAX_ENCODED_COLUMNS:
            raise InputError(f"the columns encode to over the limit of {MAX_ENCODED_COLUMNS:,}")
        matrix, self._previous = self.encoder_.transform(frame, mask), None
        given = np.full((len(frame), len(self.classes_)), np.nan)
        if self.previous_model is not None:
            self._previous = PreviousModel.attach(self.previous_model, frame, new_features)
            given[~mask] = self._previous.log_odds(frame[~mask], self.classes_)

        seed = (
            0
            if self.random_state is None
            else int(check_random_state(self.random_state).randint(2**30))
        )
        folds = default_folds(codes, mask, StageKFold(self.cv).n_splits, seed, _TUNING_ROWS)
        panels = []
        for label in self._fitted_classes():
            data = Staged(matrix, np.where(codes == label, 1.0, -1.0), mask, self.encoder_.new)
            if self._previous is not None:
                data = Staged(np.c_[matrix, given[:, label]], data.y, mask, np.r_[data.new, True])
            panel = Panel(data, folds, seed, loss, self._previous is not None)
            panels.append(
                {name: panel.recipe(name)() for name in only} or panel.fit(self.n_jobs, without_new)
            )
        self._candidates = {name: [panel[name].scorer for panel in panels] for name in panels[0]}
        if not only:
            self._scorers, self._name = self._candidates["auto"], "auto"
            shares = pd.DataFrame([panel["auto"].shares for panel in panels])
            self.weights_ = shares.fillna(0).mean().to_dict()
        return self

    def _candidate(self, name: str) -> Self:
        """The same encoder, with one candidate in place of the blend."""
        single = copy.copy(self)
        single._scorers, single._name = self._candidates[name], name
        single.weights_ = self.weights_ if name == "auto" else {name: 1.0}
        return single

    def _fitted_classes(self) -> range:
        return range(1 if len(self.classes_) == 2 else 0, len(self.classes_))

    @property
    def dropped_(self) -> dict[str, str]:
        return self.encoder_.dropped

    @property
    def feature_names_in_(self) -> np.ndarray:
        given = self._previous.columns if self._previous else []
        return np.array(list(dict.fromkeys([*self.encoder_.names, *given])), dtype=object)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. Columns are matched by name; others are ignored."""
        check_is_fitted(self, "encoder_")
        frame, step = as_frame(X), 1 + _CHUNK_CELLS // len(self.encoder_.owners)
        parts = [np.empty((0, len(self.classes_)))]
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            given = self._previous.log_odds(part, self.classes_) if self._previous else None
            parts.append(self._probabilities(self.encoder_.transform(part), given))
        return np.vstack(parts)

    def _probabilities(self, matrix: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
        """`predict_proba` for rows that are already encoded."""
        logits = [
            scorer.logit(matrix if given is None else np.c_[matrix, given[:, label]])
            for label, scorer in zip(self._fitted_classes(), self._scorers, strict=True)
        ]
        if len(logits) == 1:
            return two_columns(logits[0])
        return softmax(log_expit(np.column_stack(logits)), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row, in the labels that `fit` was given."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def to_dict(self) -> dict[str, Any]:
        check_is_fitted(self, "encoder_")
        previous = None
        if self._previous is not None:
            model = self._previous.model
            stored = model.to_dict() if isinstance(model, AutoStrategy) else logistic_to_dict(model)
            previous = {**vars(self._previous), "model": stored}
        return {
            "kind": "auto",
            "candidate": self._name,
            "classes": self.classes_,
            "encoder": self.encoder_.to_dict(),
            "scorers": scorers.to_plain(self._scorers),
            "weights": self.weights_,
            "n_previous": self.n_previous_,
            "cv": self.cv,
            "previous_model": previous,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        model = cls(cv=stored["cv"])
        model.classes_, model.encoder_ = (
            np.array(stored["classes"]),
            Encoder.from_dict(stored["encoder"]),
        )
        model._scorers, model._name = scorers.from_plain(stored["scorers"]), stored["candidate"]
        model.weights_, model.n_previous_, model._previous = (
            stored["weights"],
            stored["n_previous"],
            None,
        )
        if previous := stored["previous_model"]:
            rebuild = cls.from_dict if "kind" in previous["model"] else logistic_from_dict
            model.previous_model = rebuild(previous["model"])
            model._previous = PreviousModel(
                model.previous_model, previous["columns"], previous["named"]
            )
        model._probabilities(  # a file that cannot predict should fail now, while it has a name
            np.zeros((1, len(model.encoder_.owners))),
            np.zeros((1, len(model.classes_))) if previous else None,
        )
        return model

    def to_bytes(self) -> bytes:
        return storage.pack_model(self.to_dict())

    def save(self, path: storage.PathLike) -> None:
        """Write the model and its encoder, atomically and without pickle."""
        storage.write_files({Path(path): self.to_bytes()})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
