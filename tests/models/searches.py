"""Data for the tests of regsubsets and bic_glm."""

import csv
import json

import numpy as np

from tests import GOLDEN

STORED = json.loads((GOLDEN / "searches.json").read_text())


def load(name):
    def parsed(texts):
        try:
            return [None if text == "NA" else float(text) for text in texts]
        except ValueError:
            return list(texts)

    with open(GOLDEN / "data" / f"{name}.csv") as file:
        return {name: parsed(texts) for name, *texts in zip(*csv.reader(file), strict=True)}


def frame(X, y):
    return {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), rng.normal(size=n)


SMALL = frame(*noise(9, 3))
