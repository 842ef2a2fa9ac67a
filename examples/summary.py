"""Draws the README's picture: python examples/summary.py [FILE.png].

The table ships with scikit-learn: 13 measurements of 178 wines from three cultivars, by M. Forina
and others.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine

from lsgdr_native import SDRClassifier
from lsgdr_native.plot import LoadingsDisplay, SummaryDisplay

X, y = load_wine(return_X_y=True, as_frame=True)
model = SDRClassifier().fit(X, y)

figure, (rows, loadings) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
SummaryDisplay.from_estimator(model, X, y, target_name="cultivar", ax=rows)
LoadingsDisplay.from_estimator(model, X, ax=loadings)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "summary.png", dpi=90)
