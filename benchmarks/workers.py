"""One library in a process of its own, running functions on request."""

import os
import pickle
import signal
import subprocess
import sys
import time
import warnings

from benchmarks.environments import ROOT, Unavailable, peer_python

OURS = "logitd"


class Workers:
    """A process for each library, kept between calls so that it stays warm."""

    def __init__(self):
        self._processes = {}

    def call(self, library, function, *arguments):
        """None if the function was cut off by `timed`."""
        if library not in self._processes:
            python = sys.executable if library == OURS else peer_python("trainers")
            self._processes[library] = subprocess.Popen(
                [python, "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=ROOT,
            )
        process = self._processes[library]
        pickle.dump((function, arguments), process.stdin)
        process.stdin.flush()
        try:
            return pickle.load(process.stdout)
        except EOFError:
            self.stop(library)
            if process.returncode == -signal.SIGALRM:
                return None
            raise Unavailable(f"{library} failed") from None

    def stop(self, library):
        if process := self._processes.pop(library, None):
            process.communicate()

    def close(self):
        for library in list(self._processes):
            self.stop(library)


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(function(*arguments), replies)
        replies.flush()


def timed(action, cap=0):
    """The seconds that an action took, and its result. After `cap` seconds the process ends."""
    # Compiled solvers never look for Python's signals, so the alarm has no handler.
    signal.setitimer(signal.ITIMER_REAL, cap)
    start = time.perf_counter()
    result = action()
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seconds, result
