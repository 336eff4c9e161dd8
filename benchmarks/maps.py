"""Probability maps of held-out tcga_lgg patients, beside scikit-image and scikit-learn.

    python -m benchmarks.maps DATA

Each trains on 80 patients and maps the slices of the other 30, from file to file, in CPU time on
one core. The peers are RBF SVMs on 50 rows a patient, and map only each patient's middle slice.
"""

import functools
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import gpucurve
from benchmarks.everything.fits import estimator, libraries

MODELS = {"`boost`, the default": {}, "`svm-rbf`": {"classifier": "svm-rbf"}}


def best_threshold(scores, truth):
    """Return the score above which marking gives the best pooled Dice."""
    order = np.argsort(-scores)
    dices = 2 * np.cumsum(truth[order]) / (np.arange(1, len(order) + 1) + truth.sum())
    return scores[order[dices.argmax()]]


def dice(marked, truth):
    return 2 * np.sum(marked & truth) / (np.sum(marked) + np.sum(truth))


def peer_features(path):
    """Return the features of the pixels that are not black, and which those are."""
    picture = np.asarray(Image.open(path), np.float32)
    inside = picture.max(axis=-1) > 20
    picture = (picture - picture[inside].mean(axis=0)) / picture[inside].std(axis=0)
    return multiscale_basic_features(picture, channel_axis=-1, workers=1)[inside], inside


def fit_peer(cases, library):
    """Return a pipeline fitted to 25 rows of each class a patient, and its best threshold."""
    rng, drawn, spare = np.random.default_rng(0), [], []
    for _, own in cases.groupby("patient"):
        case = own.iloc[len(own) // 2]
        rows, inside = peer_features(case.image)
        table = np.column_stack([rows, np.asarray(Image.open(case["mask"]))[inside] > 0])
        drawn += [rng.permutation(table[table[:, -1] == label])[:25] for label in (0, 1)]
        spare.append(rng.permutation(table)[:300])
    drawn, spare = np.vstack(drawn), np.vstack(spare)
    model = make_pipeline(StandardScaler(), estimator(library, "svm-rbf"))
    scores = model.fit(drawn[:, :-1], drawn[:, -1]).decision_function(spare[:, :-1])
    return model, best_threshold(scores, spare[:, -1] > 0)


def map_with_peer(peer, path, output=None):
    (model, threshold), (rows, inside) = peer, peer_features(path)
    scores = np.full(inside.shape, -np.inf, np.float32)
    scores[inside] = model.decision_function(rows)
    if output:
        tifffile.imwrite(output, scores, compression="zlib")
    return scores > threshold


def report(name, cases, work):
    start = time.process_time()
    marked = work(cases.image.tolist())
    seconds = (time.process_time() - start) / len(cases)
    truth = [np.asarray(Image.open(path)) > 0 for path in cases["mask"]]
    each = [
        dice(np.take(marked, at, 0), np.take(truth, at, 0))
        for at in cases.groupby("patient").indices.values()
    ]
    pooled = dice(np.array(marked), np.array(truth))
    print(
        f"| {name} | {len(cases)} | {seconds:.3f} | {pooled:.3f} | {np.median(each):.3f} |",
        flush=True,
    )


def main(data, folder):
    cases = pd.read_csv(data / "manifest.csv")
    cases = cases.assign(image=f"{data}/" + cases.image, mask=f"{data}/" + cases["mask"])
    held = np.random.default_rng(0).choice(cases.patient.unique(), 30, replace=False)
    training, tested = cases[~cases.patient.isin(held)], cases[cases.patient.isin(held)]
    cohort = gpucurve.extract(training, workers=1)
    models = {name: gpucurve.train(cohort, workers=1, **it) for name, it in MODELS.items()}
    middles = tested.groupby("patient").nth(2)

    def ours(model, paths):
        files = gpucurve.predict(model, paths, folder, overwrite=True, engine="cpu", workers=1)
        return [tifffile.imread(own[0]) > model.threshold for own in files.values()]

    print("| Pipeline | Slices | Seconds a slice | Pooled Dice | Median patient's Dice |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with threadpool_limits(1):
        for name, model in models.items():
            ours(model, middles.image[:1].tolist())  # The kernels are compiled or loaded.
            for part in (tested, middles):
                report(f"gpucurve, {name}", part, functools.partial(ours, model))
        for name, library in libraries().items():
            peer, output = fit_peer(training, library), folder / "peer.tif"
            report(
                f"scikit-image, {name}",
                middles,
                lambda paths, peer=peer, output=output: [
                    map_with_peer(peer, it, output) for it in paths
                ],
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpucurve.UnfamiliarInputWarning)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve() / "tcga_lgg", Path(scratch))
