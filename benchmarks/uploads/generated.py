"""Requests on generated numbers: each format, many classes, and a small table."""

import json
import sys
from statistics import median

import numpy as np
import polars as pl

from benchmarks import data, servers
from benchmarks.contest import ROUNDS
from benchmarks.tables import duration, megabytes, print_table
from benchmarks.workers import timed

FORMATS = {
    "csv": (pl.DataFrame.write_csv, pl.read_csv),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "arrow": (pl.DataFrame.write_ipc_stream, pl.read_ipc_stream),
}


def formats(server, folder, scale):
    """Each beside its floor: a bare upload, Polars' read, and the fit."""
    frame, port, rows = _numbers(int(700_000 * scale), 35), servers.free_port(), []
    command = [sys.executable, "-m", "uvicorn", "benchmarks.uploads.sink:app", "--port", port]
    with servers.launch([*command, "--lifespan", "off"], port, "/") as sink:
        for ending, (write, read) in FORMATS.items():
            write(frame, path := folder / f"numbers.{ending}")
            ours, card = _best(_train, server, path)
            upload = _best(sink.curl, "/", "-F", f"file=@{path}")[0]
            floor = upload, _best(read, path)[0], card["fit"]["seconds"]
            size, times = megabytes(path.stat().st_size), map(duration, (ours, *floor))
            rows.append([ending, size, *times, f"{ours / sum(floor):.2f}"])
    header = ["format", "size", "request", "bare upload", "Polars' read", "fit", "÷ their sum"]
    print_table(f"{len(frame):,} × 35 numbers to a stored model", header, rows)


def json_bodies(_, folder, scale):
    """Each on a server of its own, so that its memory is not already there."""
    frame, rows = _numbers(int(345_000 * scale), 20), []
    frame.write_ndjson(lines := folder / "lines.ndjson")
    (records := folder / "records.json").write_text(f'{{"features":{frame.write_json()}}}')
    for path, media_type in (lines, "application/x-ndjson"), (records, "application/json"):
        request = "/train?target=label", "-XPOST", "-T", path, "-H", f"Content-Type: {media_type}"
        with servers.logitd(folder / path.stem) as server:
            _train(server, _small_file(folder))
            added = server.watch(lambda: server.curl(*request))[2]  # noqa: B023
            seconds, size = _best(server.curl, *request)[0], path.stat().st_size
        memory = f"{megabytes(added)} ({added / size:.1f} × its size)"
        rows.append([path.stem, megabytes(size), duration(seconds), memory])
    print_table("JSON to a stored model", ["body", "size", "request", "memory added"], rows)
    print(f"\nPolars reads the lines in {duration(_best(pl.read_ndjson, lines)[0])}.")


def classes(server, folder, scale):
    times = {}
    for count in (50, 500) if scale == 1 else (5, 50):
        _numbers(20_000, 20, count).write_csv(path := folder / "classes.csv")
        times[count] = timed(lambda: _train(server, path))[0]
    least = min(times.values())
    rows = [[count, duration(time), f"{time / least:.1f}x"] for count, time in times.items()]
    print_table("20,000 × 20 with many classes", ["classes", "request", "growth"], rows)


def small(server, folder, _):
    """On a connection that stays open: starting curl would take as long as the request."""
    frame = pl.read_csv(path := _small_file(folder))
    vectors = {"features": frame.drop("label").rows(), "labels": frame["label"].to_list()}
    requests = {
        "CSV in a form": {"files": {"file": path.read_bytes()}, "data": {"target": "label"}},
        "JSON": {"content": json.dumps(vectors), "headers": {"Content-Type": "application/json"}},
    }

    def post(request):
        return timed(lambda: server.client.post("/train", **request).raise_for_status())[0]

    rows = [[name, duration(median(map(post, [each] * 30)))] for name, each in requests.items()]
    print_table("1,000 × 10 to a stored model", ["body", "request"], rows)


def _numbers(rows, columns, class_count=2):
    random = np.random.default_rng(7)
    numbers = data.correlated(rows, columns, random).round(5)
    frame = pl.DataFrame(numbers, [f"x{place + 1}" for place in range(columns)], orient="row")
    return frame.with_columns(label=data.labels_for(numbers, random, class_count))


def _small_file(folder):
    _numbers(1000, 10).write_csv(path := folder / "small.csv")
    return path


def _train(server, path):
    return json.loads(server.curl("/train", "-F", f"file=@{path}", "-F", "target=label"))


def _best(function, *arguments):
    runs = (timed(lambda: function(*arguments)) for _ in range(ROUNDS))
    return min(runs, key=lambda run: run[0])
