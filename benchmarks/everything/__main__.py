"""Time each feature through Python and the command line, beside its peers, on one core.

    python -m benchmarks.everything [--short] [WORD ...]

Words choose the cases whose names hold them all. Every input is generated. The command line's
seconds include starting Python and writing files; the ratio is of times within Python.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.everything import fits, images, studies, tables
from benchmarks.everything.timing import row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--short", action="store_true", help="only a few small inputs")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    print("| Case | Python (s) | Command (s) | Peers (s) | Fastest peer / ours | Predictions |")
    print("| --- | ---: | ---: | --- | ---: | --- |")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        groups = (it.cases(Path(folder), arguments.short) for it in (fits, studies, tables, images))
        for case in itertools.chain(*groups):
            if all(word in case.name for word in arguments.words):
                print(row(case), flush=True)


if __name__ == "__main__":
    main()
