"""What the rest of the package needs to know of a protocol."""

from abc import ABC, abstractmethod

from gpucurve.data.counts import Counts
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import Significance


class Protocol(ABC):
    """A way to split a pilot, with its own test of signal and its own wording.

    Attributes
    ----------
    name, default_metric : str
    uses_prior : bool
        Whether curves are forecast with what other data sets say. If not, each is a power law
        through the sizes that the test accepts, and so depends on the random labellings.
    test_patients, curve_fitting : str
        For the methods paragraph: who is tested, and how the power law is fitted.
    points_caption, random_errors_caption : str
        For the figures of the learning curves and of the test.
    """

    name: str
    default_metric: str
    uses_prior: bool
    test_patients: str
    curve_fitting: str
    points_caption = "Points are measured."
    random_errors_caption: str

    @abstractmethod
    def design(self, pilot: Pilot, settings: Settings) -> Design:
        """Choose the subsets and the labellings for a pilot."""

    @abstractmethod
    def test(self, counts: Counts, metric: Metric) -> Significance:
        """Compare the true labels with the random ones."""

    @abstractmethod
    def describe_result(self, signal: bool, n_labellings: int, p_value: str) -> str:
        """Say what the test found."""

    @abstractmethod
    def describe_test(self, n_labellings: int, p_value: str) -> str:
        """Say how the test was done, for the methods paragraph."""
