"""Time logitd beside its peers, and print Markdown tables."""

import argparse

from benchmarks import cluster
from benchmarks.boosting import suite as boosting
from benchmarks.prose import suite as prose
from benchmarks.serving import suite as serving
from benchmarks.training import suite as training
from benchmarks.uploads import suite as uploads
from benchmarks.wide import suite as wide

SUITES = {
    "uploads": uploads,
    "training": training,
    "serving": serving,
    "boosting": boosting,
    "prose": prose,
    "wide": wide,
    "cluster": cluster,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, help="by default, all of them")
    parser.add_argument(
        "--only",
        action="append",
        metavar="ROW",
        choices=[row for suite in SUITES.values() for row in suite.ROWS],
        help="; ".join(f"{name}: {', '.join(suite.ROWS)}" for name, suite in SUITES.items()),
    )
    parser.add_argument("--ours-only", action="store_true", help="time logitd alone")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the harness")
    parser.add_argument("--search", action="store_true", help="search the peers' settings anew")
    parser.add_argument("--data", metavar="FOLDER", help="where the public tables' files are")
    arguments = parser.parse_args()
    for name, suite in SUITES.items():
        if arguments.suite in (None, name) and set(arguments.only or suite.ROWS) & set(suite.ROWS):
            suite.run(arguments)


if __name__ == "__main__":
    main()
