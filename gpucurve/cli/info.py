"""``gpucurve info``: which engines work here, and why the others do not."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Show each engine's libraries, and check the GPU engines against the CPU."
    parser.epilog = "Example: gpucurve info"


def main(arguments: argparse.Namespace) -> None:
    import gpucurve
    from gpucurve.engines.inventory import inventory

    print(f"gpucurve {gpucurve.__version__}")
    for entry in inventory():
        print(f"\n{entry.engine}: {entry.state}")
        for line in (entry.libraries, *entry.details):
            print(f"  {line}")
