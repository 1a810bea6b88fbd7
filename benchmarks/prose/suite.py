"""Public messages: held-out accuracy, and the whole request's time, given only `target`."""

import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks import servers
from benchmarks.prose import peer
from benchmarks.tables import duration, print_table, progress
from benchmarks.workers import Workers, timed


class Corpus(NamedTuple):
    """With one of the `files`, 30% of it is held out. The best of the `rounds` counts."""

    files: tuple[str, ...]
    target: str
    rounds: int


CORPORA = {
    "sms": Corpus(("sms.csv.gz",), "label", rounds=5),
    "banking77": Corpus(("banking77_train.csv.gz", "banking77_test.csv.gz"), "category", rounds=1),
}
ROWS = tuple(CORPORA)
HEADER = ["messages", "rows", "accuracy", "request", "scikit-learn's accuracy", "its time", "ratio"]


def run(arguments):
    if not arguments.data:
        return progress("The prose suite needs --data.")
    names = [name for name in ROWS if name in (arguments.only or ROWS)]
    with (
        tempfile.TemporaryDirectory(prefix="bench") as folder,
        servers.logitd(Path(folder, "store")) as server,
        closing(Workers()) as workers,
    ):
        rows = [
            _compare(name, Path(folder), server, workers, arguments)
            for name in names[: 1 if arguments.quick else None]
        ]
    return print_table("Prose", HEADER, rows)


def _compare(name, folder, server, workers, arguments):
    progress(name)
    corpus, paths = CORPORA[name], (folder / "training.csv", folder / "held-out.csv")
    frames = [pl.read_csv(Path(arguments.data, file)) for file in corpus.files]
    if len(frames) == 1:
        shuffled, cut = frames[0].sample(fraction=1, shuffle=True, seed=0), len(frames[0]) * 7 // 10
        frames = [shuffled[:cut], shuffled[cut:]]
    for frame, path in zip(frames, paths, strict=True):
        frame.write_csv(path)

    def post(route, path):
        return json.loads(server.curl(route, "--form", f"file=@{path}"))

    ours, theirs = [], []
    for _ in range(corpus.rounds):
        seconds, card = timed(lambda: post(f"/train?target={corpus.target}", paths[0]))
        ours.append(seconds)
        if not arguments.ours_only:
            theirs.append(workers.call("scikit-learn", peer.measure, *paths, corpus.target))
    accuracy = post(card["links"]["evaluate"], paths[1])["accuracy"]
    cells = [name, f"{len(frames[0]):,}", f"{accuracy:.1%}", duration(min(ours))]
    if not theirs:
        return [*cells, "", "", ""]
    seconds, accuracy = min(theirs)
    return [*cells, f"{accuracy:.1%}", duration(seconds), f"{seconds / min(ours):.1f}x"]
