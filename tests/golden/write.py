"""Saves each sample model that a format version lacks: python tests/golden/write.py v2

Samples stand for users' files, so one that was released is never replaced.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "python"))
from samples import SAMPLES, answers_of

folder = Path(__file__).parent / sys.argv[1]
folder.mkdir(exist_ok=True)
answers = dict(np.load(folder / "answers.npz")) if (folder / "answers.npz").exists() else {}
for name, (model, X, y, *extras) in SAMPLES.items():
    path = folder / f"{name}.lsgdr"
    if path.exists():
        continue
    model.fit(X, y, *extras).save(path)
    for part, values in ({"X": X, "y": y} | answers_of(model, X, y)).items():
        answers[f"{name}.{part}"] = values[:5]
np.savez(folder / "answers.npz", **answers)
