"""From launch to the first right prediction, and the memory held at rest afterwards."""

import time

from benchmarks.environments import Unavailable
from benchmarks.serving.calls import Calls
from benchmarks.serving.contestants import OURS
from benchmarks.serving.results import Comparison
from benchmarks.tables import duration, megabytes, progress

# Long enough for anything that a server starts in the background to be counted.
REST_SECONDS = 2


def measure(contestants, arguments):
    progress("launch")
    row = Calls(contestants, "vectors", 1)
    calls = [row.ours()] + ([] if arguments.ours_only else row.model_servers()[:1])
    launches = {call.server: [] for call in calls}
    seconds, resident = {}, {}
    for call in calls * (1 if arguments.quick else 3):
        try:
            launches[call.server].append(_launch(contestants, call))
            seconds[call.server], resident[call.server] = map(
                min, zip(*launches[call.server], strict=True)
            )
        except Unavailable as error:
            seconds[call.server] = resident[call.server] = str(error)
    yield Comparison("launch to first prediction", 3, seconds.pop(OURS), seconds, duration)
    yield Comparison("idle memory", 2, resident.pop(OURS), resident, megabytes)


def _launch(contestants, call):
    with contestants.start(call.server) as server:
        call.check(server)
        seconds = time.perf_counter() - server.launched
        time.sleep(REST_SECONDS)
        return seconds, server.resident_bytes()
