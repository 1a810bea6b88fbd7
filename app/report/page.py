"""Puts the page together."""

from base64 import b64encode
from datetime import datetime
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.report import charts, effects, example, regions, shapes, wording
from app.report.palette import Palette
from app.schemas.document import ModelDocument
from app.schemas.drift import DEFAULT_HOURS
from core.arrays import Integers
from core.drift.comparison import ColumnDrift, Drift, compare

_STYLE = (files("app.report") / "templates" / "style.css").read_text(encoding="utf-8")
_STYLE_DIGEST = b64encode(sha256(_STYLE.encode()).digest()).decode()

# The page carries this too, so that it still holds once the page is a file.
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_DIGEST}'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)

_TEMPLATES = Environment(
    loader=PackageLoader("app.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    name: getattr(wording, name)
    for name in (
        "label",
        "breakable",
        "with_code",
        "figure",
        "fixed",
        "signed",
        "percent",
        "count",
        "p_value",
        "odds",
    )
}


def render(
    document: ModelDocument, url: str, needs_key: bool, traffic: Integers | None = None
) -> str:
    """The report, with a curl line for the service at `url`, and any `traffic`'s drift."""
    model, fit, boundary = document.to_model(), document.fit, document.boundary
    training, held_out = document.metrics.training, document.metrics.cross_validated
    # Where there are figures from rows that the fit did not see, those are the ones to show.
    metrics = held_out or training
    palette = Palette(model.classes, metrics)
    drawn = shapes.draw(model, palette)
    target = document.options.get("target")
    drift = None if traffic is None else compare(model, traffic)
    return _TEMPLATES.get_template("page.html").render(
        style=Markup(_STYLE),
        policy=POLICY,
        document=document,
        created=datetime.fromisoformat(document.created_at),
        classes=model.classes,
        binary=len(model.classes) == 2,
        target=target if isinstance(target, str) else None,
        encoding=model.encoding,
        fit=fit,
        metrics=metrics,
        training=training,
        held_out=held_out,
        palette=palette,
        notices=wording.NOTICES,
        regions=boundary and regions.draw(model, boundary, palette),
        importance=[(entry.column, entry.value) for entry in document.importance or ()],
        shapes=drawn,
        effects=effects.tables(document, model, palette.codes, drawn.terms),
        roc=metrics and charts.roc(metrics, palette),
        calibration=metrics and charts.calibration(metrics),
        cost=fit and charts.cost(fit),
        drift=drift,
        drifting=drift and _worst_first(drift),
        drift_hours=DEFAULT_HOURS,
        curl=example.curl_line(url, document.model_id, model.encoding, needs_key),
    )


def _worst_first(drift: Drift) -> list[ColumnDrift]:
    return sorted(drift.columns, key=lambda c: (c.name not in drift.drifted, -(c.psi or 0)))
