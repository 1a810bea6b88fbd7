"""Name moves under prediction load on two workers: no errors, and no stale answer."""

import argparse
import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from drills.workloads import conclude, examples, question
from tests.running import running

CALLERS = 4
MODELS = 50
QUESTION = json.dumps(question("drill"))


class Moves:
    """Move n serves model n mod MODELS. `sent` and `acknowledged` bound what is right now."""

    def __init__(self, model_ids: list[str]) -> None:
        self.model_ids = model_ids
        self.sent = self.acknowledged = 0

    def judge(self, port: int) -> str:
        """One prediction on a new connection, so that either worker may take it."""
        earliest = self.acknowledged
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/predict", QUESTION)
            reply = connection.getresponse()
            answer = json.load(reply)
        if reply.status != 200:
            return "error"
        allowed = {self.model_ids[move % MODELS] for move in range(earliest, self.sent + 1)}
        return "right" if answer["model_id"] in allowed else "stale"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=1000)
    parser.add_argument("--store", help="a postgresql:// URL of a scratch database")
    arguments = parser.parse_args()
    store = {"store": arguments.store} if arguments.store else {}
    with running(workers=2, **store) as service, ThreadPoolExecutor(CALLERS) as threads:
        client, port, done = service.client, service.client.base_url.port, threading.Event()
        cards = [client.post("/train", json=examples(seed)).json() for seed in range(MODELS)]
        moves = Moves([card["model_id"] for card in cards])

        def move(number: int) -> None:
            moves.sent = number
            body = {"model_id": moves.model_ids[number % MODELS]}
            client.put("/names/drill", json=body).raise_for_status()
            moves.acknowledged = number

        def call() -> list[str]:
            return [moves.judge(port) for _ in iter(done.is_set, True)]

        move(0)
        callers, verdicts = [threads.submit(call) for _ in range(CALLERS)], []
        start = time.perf_counter()
        try:
            for number in range(1, arguments.moves + 1):
                move(number)
                verdicts += [moves.judge(port) for _ in range(4)]
        finally:
            done.set()
        seconds = time.perf_counter() - start
        verdicts += [verdict for caller in callers for verdict in caller.result()]
    print(f"{arguments.moves:,} moves and {len(verdicts):,} predictions in {seconds:.1f} s")
    print(f"errors: {verdicts.count('error')}; stale answers: {verdicts.count('stale')}")
    conclude(set(verdicts) == {"right"})


if __name__ == "__main__":
    main()
