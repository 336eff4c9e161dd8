"""What a report shows of the data itself. They are JSON values, which study.h5 keeps."""

import contextlib
from typing import Any

import numpy as np

from gpucurve.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.features.embedding import graph_embedding, sample_rows
from gpucurve.io.attributes import Attribute, Examples
from gpucurve.models.growing import grow

MOST_ROWS, TREE_DEPTH = 1000, 3


def exhibits_of(dataset: Dataset, seed: int) -> dict[str, Any]:
    seed %= 2**32
    rows, embedding = sample_rows(dataset.labels, MOST_ROWS, seed), None
    with contextlib.suppress(InputError):  # too few different rows
        places = graph_embedding(dataset, seed, MOST_ROWS)
        embedding = {
            "coordinates": places.coordinates.round(3).tolist(),
            "classes": places.classes.tolist(),
        }
    return {
        "n_sampled": len(rows),
        "n_cases": len(dataset.case_names),
        "embedding": embedding,
        "tree": _tree(dataset, rows),
        "thumbnails": dict(dataset.thumbnails),
    }


def _tree(dataset: Dataset, rows: np.ndarray) -> list[dict[str, Any]]:
    columns = zip(dataset.feature_names, dataset.features[rows].T.astype(float), strict=True)
    present, labels = np.unique(dataset.labels[rows], return_inverse=True)
    examples = Examples(
        attributes={name: Attribute(values) for name, values in columns},
        label="All",
        target=Attribute(labels, tuple(dataset.class_names[code] for code in present)),
    )
    tree = grow(
        examples, np.ones(len(rows)), "gain_ratio", True, max(2, len(rows) // 50), TREE_DEPTH, 0.25
    )
    return [
        {
            "depth": depth,
            "condition": tree.question(node),
            "contents": tree.contents(node),
            "answer": None if tree.feature_at(node) else tree.answer(node),
            "gain": tree.feature_at(node) and f"gain {tree.gain_text(tree.gains[node])}",
        }
        for node, depth in tree.walk()
    ]
