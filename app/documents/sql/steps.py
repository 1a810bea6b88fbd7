"""A query as a chain of subqueries, so that a value that is used often is computed once."""

import re
from collections.abc import Callable, Sequence

from app.documents.sql.dialects import Dialect
from core.errors import quote

# A level may be spelt like this too. At worst, a column is then carried further than it need be.
_NAME = re.compile(r"\bv\d+\b")
# Engines limit an expression's depth, and SQLite a function's arguments, so long lists are nested.
_FAN_OUT = 24


class Steps:
    """Each value is computed in the step after the latest that it needs, and dropped once used."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._names: dict[str, str] = {}
        self._step_of: dict[str, int] = {}
        self._needs: dict[str, set[str]] = {}
        self._inputs: dict[bytes, str] = {}

    def read(self, column: str) -> str:
        """The name by which later steps know a column of `input`."""
        if (twin := self._inputs.setdefault(self.dialect.identity(column), column)) != column:
            reason = f"it takes {quote(twin)} and {quote(column)} for one column"
            raise self.dialect.refusal(reason, "rename one and train again")
        # Unqualified, a column that is absent would be a string to SQLite.
        return self._define(f"input.{self.dialect.identifier(column)}", set())

    def share(self, sql: str) -> str:
        """The name by which later steps know an expression's value."""
        if sql in self._step_of:
            return sql
        return self._names.get(sql) or self._define(sql, self._named_in(sql))

    def select(self, outputs: Sequence[tuple[str, str]]) -> str:
        """The whole query, given each result's name and expression."""
        defined = {name: sql for sql, name in self._names.items()}
        columns = [f"{sql} AS {self.dialect.identifier(name)}" for name, sql in outputs]
        wanted = {name for _, sql in outputs for name in self._named_in(sql)}
        last = max(map(self._step_of.__getitem__, wanted))
        steps = []
        for step in range(last, -1, -1):
            names = sorted(wanted, key=lambda name: int(name[1:]))
            new = [name for name in names if self._step_of[name] == step]
            wanted.difference_update(new)
            items = [", ".join(name for name in names if name in wanted)] if wanted else []
            items += [f"{defined[name]} AS {name}" for name in new]
            self._check_width(len(names))
            wanted.update(*(self._needs[name] for name in new))
            source = f"step{step - 1}{self.dialect.fence}" if step else "input"
            steps.append(f"step{step} AS ({_select(items, source)})")
        self._check_width(len(columns))
        chain = ",\n".join(reversed(steps))
        return _select(columns, f"(\nWITH {chain}\nSELECT * FROM step{last}\n) AS scored\n")

    def _define(self, sql: str, needs: set[str]) -> str:
        name = self._names.setdefault(sql, f"v{len(self._names) + 1}")
        self._step_of[name] = 1 + max(map(self._step_of.__getitem__, needs), default=-1)
        self._needs[name] = needs
        return name

    def _named_in(self, sql: str) -> set[str]:
        return {name for name in _NAME.findall(sql) if name in self._step_of}

    def _check_width(self, columns: int) -> None:
        if columns > (most := self.dialect.most_columns):
            reason = f"it needs {columns:,} columns at once, and the engine allows {most:,}"
            raise self.dialect.refusal(reason, "train one with fewer columns or classes")


def folded(join: Callable[[Sequence[str]], str], parts: Sequence[str]) -> str:
    """An associative operation on any number of parts, as a shallow tree."""
    while len(parts) > 1:
        runs = (parts[at : at + _FAN_OUT] for at in range(0, len(parts), _FAN_OUT))
        parts = [join(run) if len(run) > 1 else run[0] for run in runs]
    return parts[0]


def added(parts: Sequence[str]) -> str:
    return folded(lambda run: f"({' + '.join(run)})", parts)


def _select(items: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}"
