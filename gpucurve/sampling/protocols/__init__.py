"""The ways to split a pilot and test for signal. To add one, add a module with a `Protocol`."""

from typing import TYPE_CHECKING

from gpucurve.options.kinds import Kinds

if TYPE_CHECKING:
    from gpucurve.sampling.protocols.protocol import Protocol

PROTOCOLS: "Kinds[Protocol]" = Kinds("protocol", __name__, first=("resampled",))
