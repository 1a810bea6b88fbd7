"""Training on the files that a `source` names. The same steps run here or on a cluster."""

from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

from app.errors import ApiError
from app.formats.sheet import check_size
from app.schemas.conventions import Conventions
from app.schemas.train import TrainOptions
from app.settings import Settings
from app.sources.layout import Spread, check_formats, lay_out
from app.sources.parquet import RowGroups
from app.sources.piece import PIECE_BYTES
from app.sources.root import File, find_files
from app.tables.examples import read_examples
from core.data.parts import LocalParts
from core.errors import DataError
from core.results import Progress, Watcher
from core.train import Trained, train


@dataclass(frozen=True)
class FromSource(Trained):
    """With how the files were spelt, which the model keeps for reading rows to score."""

    conventions: Conventions


def train_from_source(
    options: TrainOptions, settings: Settings, watch: Watcher, vet: bool = False
) -> FromSource:
    assert options.source is not None
    files = find_files(settings.data_root, options.source)
    check_formats(files)
    if options.target is None:
        raise DataError("no_labels", "`source` needs `target`, the column that holds the labels")
    fit = partial(_train, files, options, settings, vet)
    if settings.dask_scheduler is None:
        return fit(lambda values, _: LocalParts(values), 1, watch)

    if find_spec("distributed") is None:
        message = "LOGITD_DASK_SCHEDULER is set, but Dask is not installed; install logitd[dask]"
        raise ApiError(503, "cluster_unavailable", message, retry_after=30)
    from app.sources.cluster import connect
    from app.sources.parts import spread

    latest = _Latest(watch)
    with connect(settings.dask_scheduler, latest.repeat) as cluster:
        trained = fit(partial(spread, cluster), cluster.workers, latest)
        cluster.record_traffic()
    return trained


def _train(
    files: list[File],
    options: TrainOptions,
    settings: Settings,
    vet: bool,
    spread: Spread,
    workers: int,
    watch: Watcher,
) -> FromSource:
    limits = replace(settings.limits, max_cells=settings.max_cells * workers)
    watch(Progress("reading", 0.0))
    pieces = lay_out(files, options, spread, PIECE_BYTES, settings.max_train_bytes)
    if groups := [part for part in pieces if isinstance(part, RowGroups)]:
        # Small files can declare any number of rows, so count before unpacking.
        check_size(sum(part.rows for part in groups), len(groups[0].names), limits)
    watch(Progress("reading", 0.01))
    parts = spread(pieces, [piece.size for piece in pieces])
    examples, findings = read_examples(parts, options, settings.limits)
    trained = train(examples, findings.options(options), limits, watch, findings.notices, vet)
    return FromSource(**vars(trained), conventions=findings.conventions)


class _Latest:
    """Repeats the last progress during a long round, which gives the watcher a chance to cancel."""

    def __init__(self, watch: Watcher) -> None:
        self._watch = watch
        self._progress = Progress("reading", 0.0)

    def __call__(self, progress: Progress) -> None:
        self._progress = progress
        self.repeat()

    def repeat(self) -> None:
        self._watch(self._progress)
