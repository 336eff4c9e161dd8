"""The speed of `extract --encoder`, beside a plain loop over the same tiles with the same model.

    python -m benchmarks.encoding [--random-weights] [--pictures N] [--tiles N] [--workers N]

Both go from generated JPEG files to each picture's mean class token, with the same number of
threads, and on a GPU if there is one. They take turns, and each one's best time counts. Loading the
model is not timed. One loop encodes every tile, and the other passes over those that are white.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image

import gpucurve
from gpucurve.parallel.executors import usable_cores

NAME = "facebook/dinov2-small"
TILE_PX = 224
GLASS = 245


def with_random_weights(folder):
    """Save a network like dinov2-small, which needs no download and takes as long to run."""
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    transformers.utils.logging.disable_progress_bar()
    transformers.Dinov2Model(config).save_pretrained(folder)
    transformers.BitImageProcessor(crop_size=TILE_PX).save_pretrained(folder)
    return str(folder)


def write_pictures(folder, n_pictures, n_across, n_with_tissue):
    """Return a manifest of square pictures. The first `n_with_tissue` columns of tiles are pink."""
    rng, side = np.random.default_rng(0), n_across * TILE_PX
    paths = [folder / f"{number}.jpg" for number in range(n_pictures)]
    for path in paths:
        picture = rng.integers(0, 100, (side, side, 3), np.uint8) + np.uint8([150, 60, 130])
        picture[:, n_with_tissue * TILE_PX :] = GLASS
        Image.fromarray(picture).save(path)
    return pd.DataFrame({"image": paths, "label": np.arange(n_pictures) % 2})


class Loop:
    """What the documentation of transformers shows, for one tile after another."""

    def __init__(self, encoder, device):
        self.processor = transformers.AutoImageProcessor.from_pretrained(encoder, do_resize=False)
        self.model = transformers.AutoModel.from_pretrained(encoder).to(device)

    def __call__(self, cases, skips_glass):
        return np.array([np.mean([*self.tokens(it, skips_glass)], axis=0) for it in cases.image])

    def tokens(self, path, skips_glass):
        picture = np.asarray(Image.open(path))
        for y, x in itertools.product(range(0, len(picture), TILE_PX), repeat=2):
            tile = picture[y : y + TILE_PX, x : x + TILE_PX]
            if not skips_glass or tile.mean() < GLASS - 20:
                inputs = self.processor(tile, return_tensors="pt").to(self.model.device)
                with torch.no_grad():
                    yield self.model(**inputs).last_hidden_state[0, 0].cpu().numpy()


def best_times(works, n_turns):
    """Return each function's least wall time and CPU time, and its result."""
    times, results = np.zeros((n_turns, len(works), 2)), [None] * len(works)
    for turn, (index, work) in itertools.product(range(n_turns), enumerate(works)):
        start = time.perf_counter(), time.process_time()
        results[index] = work()
        times[turn, index] = np.subtract((time.perf_counter(), time.process_time()), start)
    return times.min(axis=0), results


def main(options, folder):
    workers, device = options.workers, "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_num_threads(workers)
    encoder = with_random_weights(folder / "encoder") if options.random_weights else NAME
    loop, n_pictures, n_across = Loop(encoder, device), options.pictures, options.tiles
    inputs = {
        "One tile a picture": (min(n_pictures * n_across**2, 256), 1, 1),
        "Tissue throughout": (n_pictures, n_across, n_across),
        "Half of it glass": (n_pictures, n_across, n_across // 2),
    }
    print(f"On {device} with {workers} threads. Seconds, and in brackets CPU seconds.\n")
    print("| Pictures | Tiles | gpucurve | A loop over every tile | A loop that skips glass |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, layout in inputs.items():
        cases = write_pictures(folder, *layout)

        def ours(cases=cases):
            found = gpucurve.extract(cases, encoder=encoder, workers=workers)
            return found.features[:, np.char.startswith(found.feature_names, "mean_of_")]

        skips = (False, True) if layout[2] < layout[1] else (False,)
        loops = [lambda cases=cases, it=it: loop(cases, it) for it in skips]
        times, results = best_times([ours, *loops], options.turns)
        np.testing.assert_allclose(results[0], results[-1], atol=0.02)
        cells = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu in times]
        cells[1:] = (f"{it}: {times[n, 0] / times[0, 0]:.2f}x" for n, it in enumerate(cells) if n)
        print(f"| {name} | {layout[0] * layout[1] ** 2} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--random-weights", action="store_true", help="Download nothing.")
    parser.add_argument("--pictures", type=int, default=4, help="How many large pictures.")
    parser.add_argument("--tiles", type=int, default=4, help="The tiles along the side of each.")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--turns", type=int, default=3)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
