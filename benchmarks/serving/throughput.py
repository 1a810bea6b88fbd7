"""Requests a second: the server on one core, and wrk on another."""

import json
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.environments import Unavailable
from benchmarks.servers import pinned
from benchmarks.serving.calls import Calls
from benchmarks.serving.contestants import LOAD_CORE
from benchmarks.serving.results import Comparison
from benchmarks.tables import progress

ROWS = ["row", "record", "flexible", "message", "batch", "tensor"]
CONNECTIONS = 16
# The first round also warms each server up; the best round counts.
ROUND_SECONDS, QUICK_ROUND_SECONDS = (1, 3, 3), (1,)


def _matches(contestants):
    """For each row of the suite: its title, our call, and (target, peers' calls) pairs."""
    row, batch = Calls(contestants, "vectors", 1), Calls(contestants, "vectors", 1000)
    record = Calls(contestants, "records", 1)
    flexible, boosted = Calls(contestants, "flexible", 1), Calls(contestants, "boosted", 1)
    return {
        "row": (
            "one row",
            row.ours(),
            [
                (5, row.model_servers()),
                (1.5, [row.fastapi("ONNX Runtime", "/onnx")]),
                (2, [row.fastapi("scikit-learn", "/scikit-learn")]),
            ],
        ),
        "record": (
            "one record with categories, by name",
            record.ours(),
            [(10, [record.fastapi("a scikit-learn pipeline", "/pipeline")])],
        ),
        "flexible": (
            "one such record, on a flexible model",
            flexible.ours(),
            [
                (3, [boosted.fastapi("LightGBM", "/lightgbm")]),
                (1, [boosted.fastapi("LightGBM, with levels coded by hand", "/lightgbm-codes")]),
            ],
        ),
        "message": (
            "one message of 15 words, on a model of prose",
            Calls(contestants, "prose", 1).ours(),
            [(3, [Calls(contestants, "tfidf", 1).fastapi("scikit-learn's TF-IDF", "/tfidf")])],
        ),
        "batch": ("1,000 rows of JSON", batch.ours(), [(3, batch.model_servers())]),
        "tensor": (
            "1,000 rows as a binary tensor",
            batch.binary("logitd", "predict_proba"),
            # MLServer takes no binary tensors over REST, so it is sent JSON.
            [(10, batch.model_servers()[:1]), (2, [batch.binary("KServe", "output-0")])],
        ),
    }


def measure(contestants, rows, arguments):
    with ExitStack() as stack:
        load = _Load(contestants, stack)
        for name, (title, ours, groups) in _matches(contestants).items():
            if name not in rows:
                continue
            progress(title)
            groups = [(groups[0][0], [])] if arguments.ours_only else groups
            calls = [ours, *(call for _, group in groups for call in group)]
            rounds = QUICK_ROUND_SECONDS if arguments.quick else ROUND_SECONDS
            rates, failures = load.in_turn(calls, rounds)
            for target, group in groups:
                peers = {call.label: rates[call.label] for call in group}
                failed = sum(failures[call.label] for call in (ours, *group))
                remarks = [f"{failed} failed requests"]
                yield Comparison(
                    title, target, rates[ours.label], peers, "{:,.0f}/s".format, True, remarks
                )


class _Load:
    def __init__(self, contestants, stack):
        self._contestants, self._stack, self._servers = contestants, stack, {}

    def in_turn(self, calls, rounds):
        """By label: the best rate or why there is none, and how many requests failed."""
        rates, failures = {call.label: 0 for call in calls}, Counter()
        for seconds in rounds:
            for call in calls:
                if isinstance(rates[call.label], str):
                    continue
                try:
                    rate, failed = self._round(call, seconds)
                except Unavailable as error:
                    rates[call.label] = str(error)
                    continue
                progress(f"  {call.label}: {rate:,.0f}/s")
                rates[call.label] = max(rates[call.label], rate)
                failures[call.label] += failed
        return rates, failures

    def _round(self, call, seconds):
        if not shutil.which("wrk"):
            raise Unavailable("not measured: wrk is not installed")
        if call.server not in self._servers:
            started = self._contestants.start(call.server)
            self._servers[call.server] = self._stack.enter_context(started)
        server, body = self._servers[call.server], self._contestants.folder / "body"
        body.write_bytes(call.body)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s"]
        command += [f"-H{name}: {value}" for name, value in call.headers.items()]
        command += ["-s", Path(__file__).with_name("post.lua"), server.url + call.path, "--", body]
        call.check(server)
        output = subprocess.check_output(pinned(command, str(LOAD_CORE)), text=True)
        call.check(server)  # which also lets the server finish what wrk left behind
        totals = json.loads(output.splitlines()[-1])
        rate = (totals["replies"] - totals["refused"]) / totals["microseconds"] * 1e6
        return rate, totals["refused"] + totals["lost"]
