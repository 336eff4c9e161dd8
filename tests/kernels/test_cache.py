import subprocess
import sys

import gpucurve

LATER_RUN = """
import logging, sys, gpucurve
logging.basicConfig(level="INFO", stream=sys.stdout)
print(*gpucurve.fit_predict("knn:k=1", [[0], [9]], [0, 1], [[8], [1]]))
print("numba.np.linalg" in sys.modules)
"""


def test_a_later_run_neither_compiles_a_kernel_nor_imports_what_compiles_it():
    gpucurve.fit_predict("knn:k=1", [[0], [9]], [0, 1], [[8], [1]])

    printed = subprocess.check_output([sys.executable, "-c", LATER_RUN], text=True)

    assert printed.splitlines() == ["1 0", "False"]
