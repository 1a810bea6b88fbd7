"""kill -9 during concurrent training: every acknowledged model is there, and predicts the same."""

import argparse
import itertools
import os
import random
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from drills.workloads import conclude, examples, integrity, predicts_as_its_card
from tests.running import running

WRITERS = 4


def train_until_killed(service, seeds, started: threading.Event) -> list[dict]:
    cards = []
    with suppress(httpx.TransportError):
        while True:
            reply = service.client.post("/train?name=drill&force=true", json=examples(next(seeds)))
            cards.append(reply.raise_for_status().json())
            started.set()
    return cards


def lost(client, cards: list[dict]) -> int:
    return sum(
        not predicts_as_its_card(client, card)
        or client.get(f"/models/drill:{card['version']}").json() != card
        for card in cards
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    seeds, delays, cards = itertools.count(), random.Random(0), []
    with tempfile.TemporaryDirectory() as store:
        for _ in range(arguments.rounds):
            started = threading.Event()
            with (
                running(store=store, workers=arguments.workers) as service,
                ThreadPoolExecutor(WRITERS) as threads,
            ):
                writers = [
                    threads.submit(train_until_killed, service, seeds, started)
                    for _ in range(WRITERS)
                ]
                started.wait(60)
                time.sleep(delays.uniform(0.05, 0.5))
                os.killpg(service.process.pid, signal.SIGKILL)
                cards += [card for writer in writers for card in writer.result()]
        with running(store=store) as service:
            missing = lost(service.client, cards)
        check = integrity(Path(store))
    repeated = len(cards) - len({card["version"] for card in cards})
    print(f"{arguments.rounds} kills, {len(cards):,} acknowledged models")
    print(f"lost or changed: {missing}; repeated versions: {repeated}; integrity check: {check}")
    conclude(bool(cards) and not missing and not repeated and check == "ok")


if __name__ == "__main__":
    main()
