"""Probabilities on a real table."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss

from lsgdr_native import SDRClassifier


@pytest.mark.parametrize("quarter", range(4))
def test_separable_training_rows_keep_the_log_loss_of_new_rows_low(quarter):
    X, y = load_breast_cancer(return_X_y=True)
    seen = np.arange(len(y)) % 4 == quarter
    model = SDRClassifier(metric="reduced").fit(X[seen], y[seen])
    assert log_loss(y[~seen], model.predict_proba(X[~seen])) < 0.25
