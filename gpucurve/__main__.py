"""Run the command line as ``python -m gpucurve``."""

from gpucurve.cli import launch

if __name__ == "__main__":
    launch()
