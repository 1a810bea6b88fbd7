"""The term groups' expressions, as SQL."""

from app.documents.sql.cells import CellReader
from app.documents.sql.steps import Steps, added
from core.terms.expressions import Call, Cell, Entry, Expression, Function, Node, Piecewise

# These are spelt alike in every dialect. An argument that one repeats is computed once.
# Outside a function's domain, some engines would fail the whole query.
_TEMPLATES: dict[Function, str] = {
    "-": "({0} - {1})",
    "*": "({0} * {1})",
    "^": "CASE WHEN {0} > 0 OR ({0} = 0 AND {1} >= 0) OR ({0} < 0 AND {1} = FLOOR({1})) "
    "THEN POWER({0}, {1}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    # Kahan's form, which stays accurate where 1 + x is rounded.
    "log1p": "CASE WHEN 1 + {0} = 1 THEN {0} "
    "WHEN {0} > -1 THEN LN(1 + {0}) * {0} / (1 + {0} - 1) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "coalesce": "COALESCE({0}, {1})",
    "if_null": "CASE WHEN {0} IS NULL THEN {1} ELSE {2} END",
    "floor": "FLOOR({0})",
    "/": "({0} / NULLIF({1}, 0))",
}


class ExpressionWriter:
    """What it writes needs no brackets around it."""

    def __init__(self, cells: CellReader, steps: Steps) -> None:
        self._cells, self._steps, self._double = cells, steps, steps.dialect.double

    def write(self, expression: Expression) -> str:
        match expression:
            case Cell():
                return self._cells.read(expression)
            case Piecewise(value, bounds, pieces):
                name, (*inner, last) = self._shared(value), map(self.write, pieces)
                pairs = zip(map(self._double, bounds), inner, strict=True)
                cases = " ".join(f"WHEN {name} < {bound} THEN {piece}" for bound, piece in pairs)
                return f"CASE {cases} ELSE {last} END"
            case Entry(index, table):
                return self._steps.dialect.entry(self.write(index), table)
            case Call("shared", (value,)):
                return self._shared(value)
            case Call("+", parts):
                return added(list(map(self.write, parts)))
            case Call("/", (value, float() | int() as divisor)) if divisor:
                return f"({self.write(value)} / {self._double(divisor)})"
            case Call(function, arguments):
                template = _TEMPLATES[function]
                return template.format(
                    *(
                        self._shared(each) if template.count(f"{{{at}}}") > 1 else self.write(each)
                        for at, each in enumerate(arguments)
                    )
                )
        assert not isinstance(expression, Node)
        return self._double(expression)

    def _shared(self, expression: Expression) -> str:
        sql = self.write(expression)
        return self._steps.share(sql) if isinstance(expression, Node) else sql
