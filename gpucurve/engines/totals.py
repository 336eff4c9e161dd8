"""Add up the stacks' counts. They are whole numbers, so their order leaves no trace."""

from collections.abc import Sequence

import numpy as np

from gpucurve.data.counts import Counts, Mistakes
from gpucurve.engines.batch_runner import Stack, Sums
from gpucurve.metrics.dice import held_out_overlap
from gpucurve.sampling.design import Design
from gpucurve_kernels.ranking import ORDERED, PAIRED


class Totals:
    """`arrays` is all of its state, so saving them is a checkpoint."""

    def __init__(self, design: Design, n_classifiers: int) -> None:
        self.design, self._n_classifiers = design, n_classifiers
        self.arrays: dict[str, np.ndarray] = {}

    def add(self, stack: Stack, classifiers: Sequence[int], sums: Sequence[Sums]) -> None:
        for classifier, own in zip(classifiers, sums, strict=True):
            for name, array in own.items():
                if stack.for_signal:
                    batches, labellings = (slice(it.start, it.stop) for it in stack[1:])
                    self._of_signal(name, array)[classifier, :, batches, labellings] = array
                elif name == "selected":
                    self._array(name, array.shape, array)[classifier] += array
                else:
                    first = stack.batches.start // self.design.curve.n_repeats
                    self._of_curve(name, array)[classifier, first : first + len(array)] += array

    def mistakes(self) -> Mistakes | None:
        if not (signal := self.design.signal):
            return None
        both = self.arrays["mistakes"]
        both = both.reshape(*both.shape[:2], -1, signal.n_repeats, *both.shape[3:])
        return Mistakes(tested=both[0, 0], missed=both[:, 1])

    def selected(self) -> np.ndarray:
        """Return the share of the largest subsets in which each classifier kept each feature."""
        none = np.zeros((self._n_classifiers, 0))
        return self.arrays.get("selected", none) / self.design.curve.n_repeats

    def counts(self) -> Counts:
        pilot, batches, arrays = self.design.pilot, self.design.curve, self.arrays
        shape = (*arrays["confusion"].shape[:2], *pilot.counts.shape, -1)
        drawn, times = arrays["confusion"].reshape(shape), batches.times_tested
        is_tested = times > 0
        even_times = is_tested * (times.sum(axis=1) / is_tested.sum(axis=1))[:, None]
        shares = drawn / np.maximum(drawn.sum(axis=-1, keepdims=True), 1)
        row_weights = pilot.totals / np.maximum(batches.test_quotas, 1)
        products = row_weights[..., None] * row_weights[..., None, :]
        products *= (even_times / np.maximum(times, 1))[..., None, None]
        ranked, placements = _ranks(arrays["pairs"], pilot.totals)
        return Counts(
            confusion=shares * (even_times[..., None] * pilot.totals)[..., None],
            training=arrays["training"].astype(float),
            miss_products=arrays["miss_products"].reshape(shape) * products,
            times_tested=even_times,
            ranked=ranked,
            placements=placements,
            overlap=held_out_overlap(arrays["margins"], drawn.sum(axis=-1), batches.tested_together)
            if pilot.has_masks
            else None,
        )

    def _of_curve(self, name: str, like: np.ndarray) -> np.ndarray:
        return self._array(name, (len(self.design.curve.patients), *like.shape[1:]), like)

    def _of_signal(self, name: str, like: np.ndarray) -> np.ndarray:
        signal = self.design.signal
        assert signal
        return self._array(
            name, (2, signal.n_training.size, signal.n_labellings, like.shape[3]), like
        )

    def _array(self, name: str, shape: tuple[int, ...], like: np.ndarray) -> np.ndarray:
        if name not in self.arrays:
            self.arrays[name] = np.zeros((self._n_classifiers, *shape), like.dtype)
        return self.arrays[name]


def _ranks(pairs: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `Counts.ranked` and `Counts.placements`.

    Some patients were paired more often than others by chance. Averaging the placements on one side
    corrects that side, so the AUC is the sum of the two sides' averages, less the raw share.
    """
    if pairs.shape[3] == 1:  # the first of two classes has the second's pairs, seen from outside
        pairs = np.concatenate([pairs[..., ::-1, :], pairs], axis=3)
    ordered, paired = pairs[..., ORDERED].astype(float), pairs[..., PAIRED].astype(float)
    sides = np.stack([totals, totals.sum(axis=1, keepdims=True) - totals], axis=-1) * (paired > 0)
    with np.errstate(invalid="ignore"):
        placements = ordered / paired
        by_side = np.nansum(placements * sides, axis=2) / sides.sum(axis=2)
        n_pairs = paired[..., 0].sum(axis=2)
        share = (by_side.sum(axis=-1) - ordered[..., 0].sum(axis=2) / n_pairs).clip(0, 1)
    return np.stack([np.nan_to_num(share) * n_pairs, n_pairs], axis=-1), placements
