"""Turn the cases of a manifest into rows of features.

A *unit* is what one row describes: a pixel, a region, or the nuclei of a case. To add one, add a
folder whose ``unit.py`` has a subclass of `Unit`. The steps that they share are in ``case``.
"""

from typing import TYPE_CHECKING

from gpucurve.options.kinds import Kinds

if TYPE_CHECKING:
    from gpucurve.features.unit import Unit

UNITS: "Kinds[Unit]" = Kinds("unit", __name__, first=("pixel", "region"), in_each_folder="unit")
