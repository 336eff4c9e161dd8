"""The names of a report's files, which can be checked without importing Matplotlib."""

REPORT_FILE = "report.html"
FIGURES = ("curves", "significance", "measures", "embedding")
FIGURE_SUFFIXES = (".png", ".svg")
