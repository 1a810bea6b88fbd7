"""The kinds of term."""

import numpy as np

from core.arrays import Integers
from core.data.labels import Labelled
from core.options import Options
from core.terms.blanks import Blanks
from core.terms.categorical import Indicators
from core.terms.curves import Curves
from core.terms.group import TermGroup
from core.terms.inputs import Inputs
from core.terms.interaction import Interaction
from core.terms.numeric import Linear
from core.terms.splines import Splines
from core.terms.tags import Tags
from core.terms.text import Text
from core.terms.vector import Vector

# Those that a table's columns get unasked. Dense kinds come first, where they are quickest.
DEFAULT: tuple[type[TermGroup], ...] = (Linear, Blanks, Indicators)
# Likewise, but a group for each column of the type that has the kind's name.
BY_TYPE: tuple[type[TermGroup], ...] = (Vector, Tags, Text)

# Those that a stored document may hold.
KINDS: tuple[type[TermGroup], ...] = (*DEFAULT, *BY_TYPE, Interaction, Curves, Splines)

# Those that a formula asks for by name. Each is to `learn` from the columns that it is called on.
FUNCTIONS: dict[str, type[TermGroup]] = {"s": Curves}


def learn_default(
    data: Labelled,
    inputs: Inputs,
    columns: Integers,
    options: Options,
    flagged: Integers | None = None,
) -> list[TermGroup]:
    """The terms that `columns` get unasked. Those `flagged`, if given, get the terms for blanks."""
    flagged = columns if flagged is None else flagged
    groups = [k.learn(data, inputs, flagged if k is Blanks else columns, options) for k in DEFAULT]
    groups += [
        kind.learn(data, inputs, np.array([column]), options)
        for kind in BY_TYPE
        for column in inputs.sequential
        if inputs.kinds[column] == kind.kind and column in columns
    ]
    return sorted(filter(None, groups), key=lambda group: group.storage != "dense")


def plain_groups(inputs: Inputs) -> tuple[TermGroup, ...]:
    """The terms of a model that names its columns and no more."""
    count = len(inputs.numeric)
    groups = (
        Linear(inputs, inputs.numeric, np.zeros(count), np.ones(count)),
        Blanks(inputs, inputs.incomplete),
        Indicators(inputs, inputs.categorical),
    )
    return tuple(group for group in groups if len(group.columns))
