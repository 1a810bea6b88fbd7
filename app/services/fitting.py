"""The calls that train a model. They run in a child process, which alone loads the solvers."""

import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from app.documents import packing
from app.formats.payload import Payload
from app.schemas.names import check_name
from app.schemas.train import TrainOptions
from app.services import retraining
from app.settings import Settings
from app.workers import child_main
from core.options import Limits
from core.results import Progress

_REPORT_SECONDS = 0.05


@dataclass(frozen=True)
class Fitted:
    packed: packing.Packed
    name: str | None
    force: bool


def warm_up() -> None:
    """Fit a few rows, so that no request waits for imports or for anything else done only once."""
    rows = b"x,kind,y\n1.5,a,0\n2,a,1\n4,a,0\n1,b,1\n3,b,0\n5,b,1\n"
    fit_body(Payload("csv", rows, len(rows)), [("target", "y")], Limits())


def fit_body(
    payload: Payload, query: Sequence[tuple[str, str]], limits: Limits
) -> Fitted | TrainOptions:
    """The model; or just the options, if they name a `source` in place of data."""
    from app.tables.training import read_training
    from core.train import train

    examples, options, findings = read_training(payload, query, limits, retraining.fill_in)
    if options.name is not None:
        check_name(options.name)
    if examples is None:
        return options
    served, report, notices = retraining.served_by(options.name), _Reporter(), findings.notices
    trained, options = retraining.refit(
        lambda chosen, vet: train(examples, findings.options(chosen), limits, report, notices, vet),
        options,
        served,
    )
    conventions = retraining.carried_conventions(findings.conventions, options, served)
    packed = packing.pack_fit(trained, options, conventions, positional=not examples.table.named)
    return Fitted(packed, options.name, options.force)


def fit_source(options: TrainOptions, settings: Settings) -> Fitted:
    """A cancel arrives as SystemExit, so that the source can release what it holds elsewhere."""
    served, report = retraining.served_by(options.name), _Reporter()
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        from app.sources.training import train_from_source

        trained, options = retraining.refit(
            lambda chosen, vet: train_from_source(chosen, settings, report, vet), options, served
        )
    finally:
        signal.signal(signal.SIGTERM, previous)
    conventions = retraining.carried_conventions(trained.conventions, options, served)
    packed = packing.pack_fit(trained, options, conventions, positional=False)
    return Fitted(packed, options.name, options.force)


class _Reporter:
    """Passes on progress, but not at every iteration of a quick solver, and never backwards."""

    def __init__(self) -> None:
        self._last, self._fraction = time.monotonic(), 0.0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if now - self._last >= _REPORT_SECONDS and progress.fraction >= self._fraction:
            self._last, self._fraction = now, progress.fraction
            child_main.report(progress)
