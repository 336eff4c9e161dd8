"""What the server of `report.drawing` imports, so that each figure finds it already done."""

import gc
import signal

gc.disable()  # each fork draws one figure and ends
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends with the command that started it

from matplotlib.figure import Figure  # noqa: E402

from gpucurve.report.figures import of_study  # noqa: E402

# A first figure loads the fonts and the code that writes each format.
_figure = Figure(figsize=(1, 1))
_figure.text(0, 0, "0")
of_study.contents(_figure)
