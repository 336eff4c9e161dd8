"""The speed of `extract --encoder`, beside a plain loop over the same pictures with the same model.

    python -m benchmarks.encoding DATA [N_PICTURES [WORKERS]]

Both go from files to class tokens with the same number of threads, and on a GPU if there is one.
They take turns, and each one's best time counts. Loading the model is not timed.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

import gpucurve
from gpucurve.parallel.executors import usable_cores

NAME = "facebook/dinov2-small"
N_TURNS = 3


def main(data, n_pictures=64, workers=None):
    workers, device = workers or usable_cores(), "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_num_threads(workers)
    cases = pd.read_csv(data / "manifest.csv").iloc[:n_pictures]
    cases = cases.assign(image=f"{data}/" + cases.image, label=np.arange(len(cases)) % 2)
    processor = AutoImageProcessor.from_pretrained(NAME, do_resize=False)
    model = AutoModel.from_pretrained(NAME).to(device)

    def loop():
        with torch.no_grad():
            inputs = (processor(Image.open(it), return_tensors="pt") for it in cases.image)
            tokens = [model(**it.to(device)).last_hidden_state[0, 0].cpu() for it in inputs]
        return np.array(tokens)

    def ours():
        return gpucurve.extract(cases, masks="none", encoder=NAME, workers=workers).features

    np.testing.assert_allclose(ours(), loop(), atol=0.02)
    times = {loop: [], ours: []}
    for _ in range(N_TURNS):
        for work, own in times.items():
            start = time.perf_counter(), time.process_time()
            work()
            own.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    print(f"| On {device}, {workers} threads | Seconds a picture | CPU seconds |")
    print("| --- | ---: | ---: |")
    for name, own in zip(("A plain loop", "gpucurve"), times.values(), strict=True):
        wall, cpu = np.min(own, axis=0) / len(cases)
        print(f"| {name} | {wall:.3f} | {cpu:.3f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() / "ebhi_seg", *map(int, sys.argv[2:]))
