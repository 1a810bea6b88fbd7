"""Held-out log loss and training time on public tables: `flexible=true` and its peers."""

import json
import subprocess
import time

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks import servers
from benchmarks.boosting import growth
from benchmarks.boosting.public import TABLES, splits
from benchmarks.environments import CACHE, ROOT, peer_python
from benchmarks.public_data import at_hand
from benchmarks.tables import duration, print_table, progress

ROWS = (*TABLES, "growth")
FOLDER = CACHE / "boosting"
PEERS = ("LightGBM", "EBM")


def run(arguments):
    chosen = arguments.only or ROWS
    if names := at_hand(TABLES, chosen, arguments.data):
        _beside_peers(names[-1:] if arguments.quick else names, arguments)
    if "growth" in chosen:
        growth.run(arguments)


def _beside_peers(names, arguments):
    """With --ours-only, the peers' figures are those saved by an earlier run, if there was one."""
    saved = {name for name in names if (FOLDER / name / "peers.json").exists()}
    if wanted := [name for name in names if not (arguments.ours_only and name in saved)]:
        command = [peer_python("boosting"), "-W", "ignore", "-m", "benchmarks.boosting.peers"]
        subprocess.run([*command, arguments.data or ROOT, FOLDER, *wanted], cwd=ROOT, check=True)
    with servers.logitd("memory") as server:
        _ours(server.client, names[0], flexible=True)
        results = {name: _compare(server.client, name) for name in names}
    for title, unseen in ("Tables used in design", False), ("Tables kept unseen", True):
        if part := {n: found for n, found in results.items() if TABLES[n].unseen == unseen}:
            _print(title, part)
    _print("All tables", results, each=False)


def _compare(client, name):
    progress(name)
    return {
        "flexible": _ours(client, name, flexible=True),
        "default": _ours(client, name),
        **json.loads((FOLDER / name / "peers.json").read_text()),
    }


def _ours(client, name, **options):
    """The mean over the splits. The time is the whole request's, from the CSV to a stored model."""

    def post(route, path, **query):
        headers = {"Content-Type": "text/csv"}
        reply = client.post(route, params=query, content=path.read_bytes(), headers=headers)
        if not reply.is_success:
            raise SystemExit(reply.text)
        return reply.json()

    target, runs = TABLES[name].target, []
    for training, held_out in splits(FOLDER / name):
        started = time.perf_counter()
        card = post("/train", training, target=target, **options)
        seconds = time.perf_counter() - started
        reply = post("/predict", held_out, model_id=card["model_id"])
        probabilities = reply.get("class_probabilities") or reply["probabilities"]
        labels = [reply["classes"].index(label) for label in pd.read_csv(held_out)[target]]
        loss = log_loss(labels, probabilities, labels=range(len(reply["classes"])))
        runs.append((loss, seconds, card["fit"]["rows"]))
    return dict(zip(("loss", "seconds", "rows"), np.mean(runs, axis=0), strict=True))


def _print(title, results, each=True):
    def ratios(found):
        ours = found["flexible"]
        losses = [ours["loss"] / found[other]["loss"] for other in ("default", *PEERS)]
        return [*losses, *(found[peer]["seconds"] / ours["seconds"] for peer in PEERS)]

    def cells(values):
        return [f"{value:.3f}" for value in values[:3]] + [f"{value:.1f}x" for value in values[3:]]

    rows = []
    for name, found in results.items() if each else ():
        ours = found["flexible"]
        figures = f"{ours['rows']:,.0f}", f"{ours['loss']:.4f}", duration(ours["seconds"])
        rows.append([name, *figures, *cells(ratios(found))])
    mean = np.exp(np.log([ratios(found) for found in results.values()]).mean(axis=0))
    header = ["table", "rows", "log loss", "request", "÷ default fit's"]
    header += [*(f"÷ {peer}'s" for peer in PEERS), *(f"faster than {peer}" for peer in PEERS)]
    print_table(title, header, [*rows, ["geometric mean", "", "", "", *cells(mean)]])
