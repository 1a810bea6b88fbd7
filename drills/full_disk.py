"""A full disk gives a clear error, damages nothing, and needs no restart once there is room."""

import argparse
import errno
import resource
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drills.workloads import conclude, examples, integrity, predicts_as_its_card
from tests.running import running

ROOM_BYTES = 1 << 20
LARGEST_DISK_BYTES = 256 << 20


@contextmanager
def ballast(folder: str) -> Iterator[None]:
    """Fill the folder's file system, but for a little room."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 16))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(file.tell() - ROOM_BYTES)
        yield


@contextmanager
def size_limit(pid: int) -> Iterator[None]:
    """Make the process's writes fail once a file is past a small size."""
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (ROOM_BYTES, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--disk", help="a small file system to fill; without one, a file size limit stands in"
    )
    disk = parser.parse_args().disk
    if disk and shutil.disk_usage(disk).total > LARGEST_DISK_BYTES:
        parser.error("--disk is filled completely: give it a scratch file system of up to 256 MB")
    with tempfile.TemporaryDirectory(dir=disk) as store:
        with running(store=store) as service:
            client, cards, refusals = service.client, [], []
            with ballast(disk) if disk else size_limit(service.process.pid):
                while len(refusals) < 20:
                    reply = client.post("/train?name=drill", json=examples(len(cards)))
                    if reply.status_code == 201:
                        cards.append(reply.json())
                    else:
                        refusals.append((reply.status_code, *reply.json()["error"].values()))
                answering = all(predicts_as_its_card(client, card) for card in cards)
            cards.append(
                client.post("/train?name=drill", json=examples(0)).raise_for_status().json()
            )
        with running(store=store) as service:
            intact = all(predicts_as_its_card(service.client, card) for card in cards)
            stored = len(service.client.get("/models?limit=1000").json()["models"])
        check = integrity(Path(store))
    print(f"{len(cards)} models acknowledged, {stored} stored; {len(refusals)} refusals:")
    for refusal in set(refusals):
        print("  ", *refusal)
    print(f"predicting while full: {answering}; after a restart: {intact}; integrity: {check}")
    clear = {refusal[0] for refusal in refusals} == {503}
    conclude(clear and answering and intact and stored == len(cards) and check == "ok")


if __name__ == "__main__":
    main()
