"""What the paper lacks: an ordinary model fitted to each task, which cannot forget."""

import time
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fil_theory.data.encoding import Encoder


class PerTask:
    """scikit-learn's logistic regression or histogram boosting, with default settings."""

    def __init__(self, method: str, random_state: int) -> None:
        self.method, self.random_state = method, random_state
        self.fitted: list[tuple[Encoder, Any]] = []
        self.train_seconds, self.train_rows, self.n_parameters = 0.0, 0, 0

    def learn_task(self, X: Any, y: np.ndarray, validation: Any = None) -> Self:
        start, encoder = time.perf_counter(), Encoder.fit(X)
        matrix = encoder.transform(X)
        if self.method == "logistic":
            model = make_pipeline(
                SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)
            )
            linear = model.fit(matrix, y)[-1]
            self.n_parameters += linear.coef_.size + linear.intercept_.size
            self.train_rows += len(y) * int(linear.n_iter_.max())
        else:
            model = HistGradientBoostingClassifier(random_state=self.random_state).fit(matrix, y)
            self.n_parameters += sum(
                len(tree.nodes) for trees in model._predictors for tree in trees
            )
            self.train_rows += len(y) * model.n_iter_
        self.fitted.append((encoder, model))
        self.train_seconds += time.perf_counter() - start
        return self

    def predict_proba(self, X: Any, task: int = -1) -> np.ndarray:
        encoder, model = self.fitted[task]
        return model.predict_proba(encoder.transform(X))
