"""``gpucurve info``: which engines work here, and why the others do not."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Show each engine's libraries, and check the GPU engines against the CPU."
    parser.epilog = "Example: gpucurve info --benchmark"
    parser.add_argument(
        "--benchmark",
        action="store_true",
        help="Also time each classifier on the GPU and on one core, which takes about a minute "
        "once the kernels are compiled. The output can be pasted into a bug report.",
    )


def main(arguments: argparse.Namespace) -> None:
    import gpucurve
    from gpucurve.engines.inventory import inventory

    print(f"gpucurve {gpucurve.__version__}")
    for entry in inventory():
        print(f"\n{entry.engine}: {entry.state}")
        for line in (entry.libraries, *entry.details):
            print(f"  {line}")
    if arguments.benchmark:
        from gpucurve.engines.comparison import report

        print()
        for line in report():
            print(line, flush=True)
