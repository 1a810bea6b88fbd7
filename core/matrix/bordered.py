"""XᵀWX in three parts, where one category has so many levels that the whole is mostly zeros.

No row has two levels of a category, or of an interaction, so its own block is diagonal:

    [ rest     borderᵀ  ]
    [ border   diagonal ]
"""

import numpy as np

from core.arrays import Floats
from core.matrix.blocks import Block, Codes
from core.matrix.design import Design


def add_bordered_grams(
    design: Design, levels: slice, weights: Floats, diagonal: Floats, border: Floats, rest: Floats
) -> None:
    """For K rows of `weights`, add to `diagonal` (K × m), `border` (K × m × r), `rest` (K × r × r).

    `levels` are the category's m design columns, and r counts all the others.
    """
    others, category = _split(design, levels)
    others.add_grams(weights, rest)
    diagonal += category.squares(weights)
    border[:, :, 0] += category.transposed_times(weights)
    for block, span in others.spans:
        for row_weights, out in zip(weights, border, strict=True):
            out[:, span] += block.cross(category, row_weights).T


def _split(design: Design, levels: slice) -> tuple[Design, Codes]:
    """The design without one entry of a block of codes, and that entry."""
    count, blocks = levels.stop - levels.start, [block for block, _ in design.spans]
    place = next(i for i, (_, span) in enumerate(design.spans) if levels.start < span.stop)
    codes, start = blocks[place], levels.start - design.spans[place][1].start
    assert isinstance(codes, Codes)
    entry = [span.start for span in codes.spans].index(start)
    left: list[Block] = []
    if len(codes.spans) > 1:
        slots = np.delete(codes.slots, entry, axis=1)
        slots[:, entry:] -= count
        later = [slice(span.start - count, span.stop - count) for span in codes.spans[entry + 1 :]]
        values = None if codes.values is None else np.delete(codes.values, entry, axis=1)
        left = [Codes(slots, [*codes.spans[:entry], *later], codes.width - count, values)]
    others = Design([*blocks[:place], *left, *blocks[place + 1 :]], design.rows)
    own = None if codes.values is None else codes.values[:, [entry]]
    return others, Codes(codes.slots[:, [entry]] - start, [slice(0, count)], count, own)
