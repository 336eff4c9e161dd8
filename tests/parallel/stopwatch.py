"""A machine whose trials take the times that a test gives them."""

from gpucurve.parallel import timings
from gpucurve_kernels import cache
from gpucurve_kernels.target import CPU


class Stopwatch:
    """Stands in for the clock of `timings`. `tried` lists each trial that is made, and where."""

    def __init__(self, monkeypatch, folder, seconds):
        self.tried, self._seconds, self._now = [], seconds, 0.0
        measure = timings.measure
        monkeypatch.setattr(cache, "cache_folder", lambda: folder / "gpucurve")
        monkeypatch.setattr(timings, "time", self)
        monkeypatch.setattr(
            timings, "measure", lambda trial, on: measure(self._instead_of(trial, on), on)
        )

    def perf_counter(self):
        return self._now

    def _instead_of(self, trial, target):
        self.tried.append((trial.name, where := "cpu" if target is CPU else "cuda"))

        def run(_):
            self._now += self._seconds(trial.name, where)

        return trial._replace(run=run)
