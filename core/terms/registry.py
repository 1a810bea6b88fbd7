"""The kinds of term."""

import numpy as np

from core.terms.blanks import Blanks
from core.terms.categorical import Indicators
from core.terms.curves import Curves
from core.terms.group import TermGroup
from core.terms.inputs import Inputs
from core.terms.interaction import Interaction
from core.terms.numeric import Linear
from core.terms.splines import Splines

# Those that a table's columns get unasked. Dense kinds come first, where they are quickest.
DEFAULT: tuple[type[TermGroup], ...] = (Linear, Blanks, Indicators)

# Those that a stored document may hold.
KINDS: tuple[type[TermGroup], ...] = (*DEFAULT, Interaction, Curves, Splines)

# Those that a formula asks for by name. Each is to `learn` from the columns that it is called on.
FUNCTIONS: dict[str, type[TermGroup]] = {"s": Curves}


def plain_groups(inputs: Inputs) -> tuple[TermGroup, ...]:
    """The terms of a model that names its columns and no more."""
    count = len(inputs.numeric)
    groups = (
        Linear(inputs, inputs.numeric, np.zeros(count), np.ones(count)),
        Blanks(inputs, inputs.incomplete),
        Indicators(inputs, inputs.categorical),
    )
    return tuple(group for group in groups if len(group.columns))
