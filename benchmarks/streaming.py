"""The peak memory of extracting and studying 5 million tiles of 384 stored features.

    python -m benchmarks.streaming FOLDER

It needs about 20 GB of free disk in FOLDER, and leaves nothing there.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

N_SLIDES, N_TILES, N_FEATURES = 500, 10_000, 384


def write_slides(folder):
    rng, lines = np.random.default_rng(0), ["patient,embeddings,label"]
    noise = rng.standard_normal((2 * N_TILES, N_FEATURES), np.float32)
    for slide in range(N_SLIDES):
        shift = rng.normal(0.1 * (slide % 2), 0.3, N_FEATURES).astype(np.float32)
        start = rng.integers(N_TILES)
        np.save(folder / f"{slide}.npy", (noise[start : start + N_TILES] + shift).astype("f2"))
        lines.append(f"P{slide},{slide}.npy,{slide % 2}")
    (folder / "manifest.csv").write_text("\n".join(lines))


def measure(command, folder):
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "gpucurve", *command.split()]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"gpucurve {command} failed.")
    cells = f"{usage.ru_maxrss / 2**20:.2f}", f"{usage.ru_utime + usage.ru_stime:.0f}"
    print(f"| `{command}` | {' | '.join(cells)} | {time.perf_counter() - start:.0f} |", flush=True)


def main(folder):
    write_slides(folder)
    print("| Command | Peak GiB | CPU seconds | Seconds |\n| --- | ---: | ---: | ---: |")
    quick = "--classifiers logistic:C=1 --repeats 2 --permutations 0"
    measure("extract manifest.csv --per row --rows-per-class all -o tiles.h5", folder)
    measure(f"run tiles.h5 {quick}", folder)
    measure(f"run tiles.h5 --per case {quick}", folder)
    measure("extract manifest.csv -o slides.h5", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as scratch:
        main(Path(scratch))
