"""Between a model and the bytes that the store keeps of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.documents import signatures
from app.documents.importing import read_document
from app.documents.migration import upgrade
from app.formats.payload import Payload
from app.schemas.conventions import Conventions
from app.schemas.document import PortableModel, Scorer, describe
from app.schemas.groups import state_of
from app.schemas.models import CardMetrics, SummaryBody
from app.schemas.train import TrainOptions
from core.drift.learning import estimate
from core.model import Model
from core.options import Limits
from core.stats.importance import importance

if TYPE_CHECKING:
    from core.train import Trained

_MAX_TARGET_CHARACTERS = 200


@dataclass(frozen=True)
class Packed:
    """A model as the store keeps it: the document, and views of it that are ready to send."""

    document: bytes
    card: bytes
    summary: bytes
    signature: bytes
    converged: bool


def pack_fit(
    trained: "Trained", options: TrainOptions, conventions: Conventions, positional: bool
) -> Packed:
    model, root = trained.model, trained.model.covariance_root
    document = PortableModel.model_construct(
        classes=list(model.classes),
        multiclass=model.multiclass,
        threshold=model.threshold,
        positional=positional,
        features=describe(model.encoding.inputs),
        groups=list(map(state_of, model.encoding.groups)),
        offsets=list(map(state_of, model.encoding.offsets)),
        weights=model.weights.tolist(),
        covariance_root=None if root is None else root.reshape(len(root), -1).tolist(),
        conventions=conventions,
        terms=trained.terms,
        coefficients=trained.coefficients.tolist(),
        fit=trained.fit,
        metrics=CardMetrics(training=trained.training, cross_validated=trained.cross_validated),
        importance=trained.importance,
        inference=trained.inference,
        notices=trained.notices,
        options=options.model_dump(mode="json", exclude={"name", "force", "like", "metadata"}),
        metadata=options.metadata,
        boundary=trained.boundary,
        reference=model.reference,
    )
    return _pack(document, model)


def pack_import(payload: Payload, limits: Limits) -> Packed:
    content = payload.content
    document = read_document(content if isinstance(content, bytes) else content.read(), limits)
    return _pack(document, document.to_model())


def repack(stored: bytes) -> Packed:
    """A document that any release stored, in the current format and with current views."""
    document = PortableModel.model_validate_json(upgrade(stored))
    return _pack(document, document.to_model())


def unpack(document: bytes) -> Model:
    return Scorer.model_validate_json(document).to_model()


def _pack(document: PortableModel, model: Model) -> Packed:
    if document.importance is None and document.fit:
        document.importance = importance(model, None)
    if document.reference is None:
        # Shares and deviations that were weighted do not describe the rows as they came.
        weighted = any(document.options.get(key) for key in ("weight", "class_weight"))
        rows = document.fit.rows if document.fit and not weighted else None
        document.reference = estimate(model.encoding.inputs, document.importance, rows)
    return Packed(
        document=document.model_dump_json().encode(),
        card=document.card_body().model_dump_json().encode(),
        summary=_summary(document).model_dump_json().encode(),
        signature=signatures.write(document, model),
        converged=document.fit is None or document.fit.converged,
    )


def _summary(document: PortableModel) -> SummaryBody:
    fit, metrics, target = document.fit, document.metrics.training, document.options.get("target")
    return SummaryBody(
        class_count=len(document.classes),
        feature_count=len(document.features),
        term_count=len(document.terms),
        target=target[:_MAX_TARGET_CHARACTERS] if isinstance(target, str) else None,
        rows=fit.rows if fit else None,
        converged=fit.converged if fit else None,
        accuracy=metrics.accuracy if metrics else None,
        log_loss=metrics.log_loss if metrics else None,
        auc=metrics.auc if metrics else None,
    )
