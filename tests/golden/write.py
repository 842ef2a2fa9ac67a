"""Saves a sample model of each kind that has none yet: python tests/golden/write.py v1

Samples stand for users' files, so one that was released is never replaced.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "python"))
from estimators import ALL, answer, make, problem

folder = Path(__file__).parent / sys.argv[1]
folder.mkdir(exist_ok=True)
answers = dict(np.load(folder / "answers.npz")) if (folder / "answers.npz").exists() else {}
for kind in ALL:
    path = folder / f"{kind._kind}.lsgdr"
    if path.exists():
        continue
    X, y = problem(kind, rows=60)
    model = make(kind).fit(X, y)
    model.save(path)
    for name, values in (("X", X), ("y", y), ("answer", answer(model, X, y))):
        answers[f"{kind._kind}.{name}"] = values[:5]
np.savez(folder / "answers.npz", **answers)
