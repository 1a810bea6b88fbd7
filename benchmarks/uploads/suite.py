"""The tables of whole requests."""

import tempfile
from pathlib import Path

from benchmarks import servers
from benchmarks.public_data import at_hand
from benchmarks.uploads import generated, real
from benchmarks.uploads.files import TABLES

GENERATED = {
    "formats": generated.formats,
    "json-bodies": generated.json_bodies,
    "classes": generated.classes,
    "small": generated.small,
}
ROWS = (*TABLES, *GENERATED)


def run(arguments):
    chosen = arguments.only or ROWS
    with tempfile.TemporaryDirectory() as folder, servers.logitd(Path(folder, "store")) as server:
        if names := at_hand(TABLES, chosen, arguments.data):
            real.run(names, server, arguments)
        for name, measure in GENERATED.items():
            if name in chosen:
                measure(server, Path(folder), 0.05 if arguments.quick else 1)
