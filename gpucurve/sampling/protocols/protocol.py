"""What the rest of the package needs to know of a protocol."""

from abc import ABC, abstractmethod

from gpucurve.data.counts import Mistakes
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Batches, Design
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import Significance
from gpucurve.sampling.size_limits import check_size


class Protocol(ABC):
    """A way to split a pilot, with its own test of signal and its own wording.

    Attributes
    ----------
    name, default_metric : str
    uses_prior : bool
        Whether curves are forecast with what other data sets say. If not, each is a power law
        through the sizes that the test accepts, and so depends on the random labellings.
    relabels_within_sites : bool
        Whether the random labellings keep each site's own classes.
    test_patients, curve_fitting : str
        For the methods paragraph: who is tested, and how the power law is fitted.
    points_caption, random_errors_caption : str
        For the figures of the learning curves and of the test.
    """

    name: str
    default_metric: str
    default_permutations: int
    default_classifiers: str
    uses_prior: bool
    relabels_within_sites = False
    test_patients: str
    curve_fitting: str
    points_caption = "Points are measured."
    random_errors_caption: str

    def design(self, pilot: Pilot, settings: Settings) -> Design:
        """Choose whatever the settings leave open, and then the subsets and the labellings."""
        given = settings.permutations
        settings = settings.at_sizes(
            self.sizes(pilot, settings),
            repeats=settings.repeats or self.default_repeats(pilot, settings),
            permutations=self.default_permutations if given is None else given,
        )
        check_size(pilot, settings)
        curve = self.batches(pilot, settings)
        signal = self.relabelled(curve, pilot, settings) if settings.permutations else None
        return Design(pilot=pilot, settings=settings, curve=curve, signal=signal)

    @abstractmethod
    def sizes(self, pilot: Pilot, settings: Settings) -> tuple[int, ...]:
        """Return the default training sizes, or check those that were given."""

    @abstractmethod
    def default_repeats(self, pilot: Pilot, settings: Settings) -> int: ...

    @abstractmethod
    def batches(self, pilot: Pilot, settings: Settings) -> Batches:
        """Return the batches that measure the learning curves."""

    @abstractmethod
    def relabelled(self, curve: Batches, pilot: Pilot, settings: Settings) -> Batches:
        """Return the batches of the test of signal."""

    @abstractmethod
    def test(self, mistakes: Mistakes, metric: Metric) -> Significance:
        """Compare the true labels with the random ones."""

    @abstractmethod
    def describe_result(self, signal: bool, n_labellings: int, p_value: str) -> str:
        """Say what the test found."""

    @abstractmethod
    def describe_test(self, n_labellings: int, p_value: str) -> str:
        """Say how the test was done, for the methods paragraph."""
