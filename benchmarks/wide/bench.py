"""A running service, files to send it, and the two ways of asking: HTTP and the command line."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from benchmarks import data, servers
from benchmarks.environments import Unavailable

COLUMNS = 20
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "csv.gz": "text/csv",
    "tsv": "text/tab-separated-values",
    "ndjson": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
    "libsvm": "text/x-libsvm",
}


def frame(rows, shape):
    """Numbers, a category and a label, with the peculiarity that `shape` names."""
    random = np.random.default_rng(7)
    numbers = data.correlated(rows, COLUMNS, random).round(5)
    labels = data.labels_for(numbers, random, 100 if shape == "100-classes" else 2)
    if shape == "rare":
        risk = numbers[:, 0] + random.logistic(size=rows)
        labels = (risk > np.quantile(risk, 0.999)).astype(np.int32)
    level_count = rows // 20 if shape == "many-levels" else 12
    groups = pl.Series(data.category_codes(rows, [level_count], random)[0]).cast(pl.String)
    table = pl.DataFrame(numbers).with_columns(group="g" + groups, label=labels)
    if shape == "two-features":
        return table.select("column_0", "column_1", "label")
    return table.sort("label", "column_0") if shape == "sorted" else table


class Bench:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder

    def file(self, rows, shape="usual", ending="parquet"):
        path = self.folder / f"{shape}-{rows}.{ending}"
        if not path.exists():
            _write(frame(rows, shape), path, ending)
        return path

    def model(self, rows, shape="usual", ending="parquet"):
        return self.train(self.file(rows, shape, ending))().json()["model_id"]

    def train(self, path, **options):
        target = {} if path.suffix == ".libsvm" else {"target": "label"}
        return self.post("/train", path, **target, **options)

    def post(self, route, path, accept="application/json", **query):
        """Like `get` and `command`, this returns the action, for the caller to time."""
        ending = path.name.partition(".")[2]
        headers = {"Content-Type": MEDIA_TYPES[ending], "Accept": accept}
        headers |= {"Content-Encoding": "gzip"} if ending.endswith(".gz") else {}
        body = path.read_bytes()
        return partial(self._request, "POST", route, params=query, headers=headers, content=body)

    def get(self, route):
        return partial(self._request, "GET", route)

    def command(self, *words):
        return partial(self._run, [servers.LOGITD, *map(str, words)])

    def fill_store(self, count):
        """Copy one model's rows until there are `count`: as many requests would take minutes."""
        model = self.model(1000)
        with closing(sqlite3.connect(self.folder / "store" / "logitd.sqlite")) as store, store:
            (held,) = store.execute("SELECT count(*) FROM logitd_models").fetchone()
            copies = [(f"{number:032x}", model) for number in range(held, count)]
            for table in ("logitd_models", "logitd_contents"):
                names = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
                columns = ", ".join(name for name in names if name not in ("model_id", "position"))
                store.executemany(
                    f"INSERT INTO {table} (model_id, {columns}) "
                    f"SELECT ?, {columns} FROM {table} WHERE model_id = ?",
                    copies,
                )

    def _request(self, method, route, **request):
        reply = self.server.client.request(method, route, **request)
        if not reply.is_success:
            raise Unavailable(f"{reply.status_code}: {reply.text[:200]}")
        if route == "/train" and b'"not_converged"' in reply.content:
            raise Unavailable("did not converge")
        return reply

    def _run(self, command):
        variables = servers.child_environment(LOGITD_URL=self.server.url)
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        if done.returncode:
            raise Unavailable(f"exit status {done.returncode}: {done.stderr.strip()[-200:]}")


def _write(table, path, ending):
    match ending:
        case "json":
            path.write_text(json.dumps({"features": table.to_dicts()}))
        case "csv" | "tsv":
            table.write_csv(path, separator="," if ending == "csv" else "\t")
        case "csv.gz":
            path.write_bytes(gzip.compress(table.write_csv().encode(), 1))
        case "ndjson":
            table.write_ndjson(path)
        case "parquet":
            table.write_parquet(path)
        case "arrow":
            table.write_ipc_stream(path)
        case "libsvm":
            numbers = sparse.csr_array(table.drop("group", "label").to_numpy())
            dump_svmlight_file(numbers, table["label"].to_numpy(), str(path), zero_based=False)
