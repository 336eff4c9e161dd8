"""Launch every kernel on small problems. As a script, it is what compute-sanitizer watches."""

from unittest import mock

import numpy as np

import gpucurve
from gpucurve.parallel import devices
from gpucurve_kernels.svm import rbf
from tests.kernels.problems import EVERY_KIND, problem


def use_every_kernel(engine):
    where = {"engine": engine, "workers": 1}
    for n_classes in (3, 2):
        X, (y,), _, _ = problem(60, 3, n_classes, n_sets=1)
        study = {"protocol": "paper", "repeats": 2, "permutations": 1, "sizes": [5, 20, 40]}
        gpucurve.run(X, y, np.arange(60), classifiers=EVERY_KIND, **study, **where)
    for name in ("forest:trees=2", "boost:trees=2"):
        gpucurve.train(X, y, classifier=name, **where).predict(X, engine=engine)
    with mock.patch.object(rbf, "holds_gram", return_value=False):
        gpucurve.fit_predict("svm-rbf", X, y, X, **where)
    gpucurve.pixel_texture(X, engine=engine)


if __name__ == "__main__":
    gpu = devices.cuda_target()
    # Without CuPy's pool each array is an allocation of its own, whose bounds the tool can see.
    gpu.xp.cuda.set_allocator(None)
    gpu.most_teams = 3
    with mock.patch.object(devices, "_outcome", return_value=None):
        for gpu.long_loop in (10**9, 1):
            use_every_kernel("cuda")
            # Patients with both classes have masks, whose margins are counted for Dice.
            X, (y,), _, _ = problem(120, 3, n_sets=1)
            options = {"classifiers": "lasso:select=2", "repeats": 2, "permutations": 1}
            gpucurve.run(X, y, np.arange(120) // 15, engine="cuda", **options)
