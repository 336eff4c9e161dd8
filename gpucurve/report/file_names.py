"""The names of a report's files, which can be checked without importing Matplotlib."""

REPORT_FILE, AUDIT_FILE = "report.html", "private/audit.html"
FIGURE_SUFFIXES = (".png", ".svg")


def figure_files(with_test: bool) -> list[str]:
    figures = ["curves", "measures", "embedding", *(["significance"] if with_test else [])]
    return [figure + suffix for figure in figures for suffix in FIGURE_SUFFIXES]
