"""Numbers, labels and notices as a reader should see them."""

import math
import re
from datetime import UTC, datetime, timedelta

from markupsafe import Markup, escape

from app.schemas.train import TrainOptions
from core.data.table import Label, level_text
from core.notices import NoticeCode

ABSENT = "–"

_JOINS = re.compile(r"(?<=[_=:/*])")
_OPTION = re.compile(f"`({'|'.join(TrainOptions.model_fields)})`")

# A heading, and what it means for the reader. The notice's own message gives the particulars.
NOTICES: dict[NoticeCode, tuple[str, str]] = {
    "few_rows": (
        "There are few rows for so many terms",
        "A plain fit would have learnt noise, so the effects were shrunk towards none.",
    ),
    "many_terms": (
        "The model has very many terms",
        "The effects were shrunk slightly towards none, which keeps the fit steady.",
    ),
    "separation": (
        "Some values predict the outcome perfectly",
        "The data cannot say how large those effects are. Check that no column gives the "
        "answer away.",
    ),
    "not_converged": (
        "The fit did not reach its best answer",
        "Do not rely on the coefficients or the probabilities.",
    ),
    "class_weight": (
        "The classes were weighted equally",
        "Use the probabilities to rank rows, not as chances: they overstate the rarer classes.",
    ),
    "similar_labels": (
        "Some classes may be the same",
        "If they are, the probability of that outcome is split between them.",
    ),
    "positive_class": (
        "The probabilities are of the commoner outcome",
        "Check that it is the one you mean to predict.",
    ),
    "short_rows": ("Some rows ended early", "Their last cells were taken as missing."),
    "chosen_sheet": ("The workbook has several sheets", "Only one of them was read."),
    "approximate_inference": (
        "The intervals and p-values are rough",
        "Treat a result that is near the line as unsettled.",
    ),
    "dropped_column": ("Some columns were left out", "They have no effect on predictions."),
    "dropped_rows": ("Some rows were left out", "The figures on this page do not count them."),
    "merged_levels": (
        "Some categories were merged",
        "The model does not tell them apart.",
    ),
    "read_as_category": (
        "Some columns of digits were read as categories",
        "Each value has an effect of its own, with no order among them.",
    ),
    "read_as_text": ("Some columns were read as prose", "Their words are the features."),
    "read_as_missing": (
        "Some values were read as missing",
        "Check that they stand for an unknown, not for a measurement.",
    ),
    "possible_sentinel": (
        "Some values may stand for an unknown",
        "They were taken as real. If they are not, they distort their column's effect.",
    ),
    "words_in_numbers": (
        "Some columns have words among their numbers",
        "Each word has an effect of its own.",
    ),
    "two_digit_years": ("Some years had two digits", "Check that their century is right."),
    "unseen_level": (
        "Some categories were new to the model",
        "Each was scored as its column's rare levels, or else as its average.",
    ),
    "missing_value": ("Some values were missing", "Each was scored as its column's average."),
    "out_of_range": ("Some values were far outside the training range", "Check their units."),
    "no_reference": ("The training rows were not described", "Little drift can be seen."),
    "unwatched_column": ("Some columns are not watched", "Their drift shows only in the score."),
}


def label(value: Label, limit: int = 120) -> str:
    """A user's text, cut to fit. The middle goes, since long names tend to differ at the ends."""
    text = level_text(value)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def breakable(value: Label, limit: int = 120) -> Markup:
    """A `label` that may wrap where its words join, so that it need not wrap within one."""
    return Markup("<wbr>").join(_JOINS.split(label(value, limit)))


def with_code(message: str) -> Markup:
    """A notice's message, with the options that it puts between backticks set as code."""
    return Markup(_OPTION.sub(r"<code>\1</code>", str(escape(message))))


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ABSENT
    text = f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return text.replace("-", "−")


def fixed(value: float | None) -> str:
    return figure(value) if value is None or abs(value) >= 100 else f"{value:.3f}"


def signed(value: float, places: int) -> str:
    return f"{value:+.{places}f}".replace("-", "−") if round(value, places) else "0"


def percent(share: float | None) -> str:
    """Only a perfect score reads as 100%."""
    if share is None:
        return ABSENT
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def count(value: float, noun: str = "") -> str:
    text = f"{value:,}" if isinstance(value, int) else figure(value, 3)
    return f"{text} {noun}{'s' * (value != 1)}" if noun else text


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value)


def odds(log_odds: float) -> str:
    """exp(log_odds), even where that is beyond a float, and never rounded to exactly 1."""
    if abs(log_odds) > 1e15:
        return "∞" if log_odds > 0 else "0"
    if abs(log_odds) > 700:
        power, fraction = divmod(log_odds / math.log(10), 1)
        return f"{10**fraction:.2g}e{power:+.0f}".replace("-", "−")
    if 0 < abs(log_odds) < 0.05:
        return f"{math.exp(log_odds):.{min(1 - math.floor(math.log10(abs(log_odds))), 12)}f}"
    return f"{math.exp(log_odds):#.3g}" if abs(log_odds) < 4.6 else figure(math.exp(log_odds))


def moment(days: float) -> datetime:
    """The time that a date column's number stands for, within the years that can be written."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=min(max(days, -354_000), 2_932_000))
