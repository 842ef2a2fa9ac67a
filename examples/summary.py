"""Draws the README's picture: python examples/summary.py [FILE.png].

The table ships with scikit-learn: 442 patients with diabetes, from Efron, Hastie, Johnstone and
Tibshirani (2004), "Least angle regression".
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from lsgdr_native import SDRRegressor
from lsgdr_native.plot import LoadingsDisplay, SummaryDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = SDRRegressor().fit(X, y)

figure, (rows, loadings) = plt.subplots(1, 2, figsize=(9.5, 3.2), layout="constrained")
SummaryDisplay.from_estimator(
    model, X, y, directions=0, target_name="progression of diabetes", ax=rows
)
LoadingsDisplay.from_estimator(model, X, ax=loadings)
rows.set_title("Ten measurements act through one direction,", loc="left")
loadings.set_title("and these make it", loc="left")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "summary.png", dpi=90)
