"""SQLAlchemy's statements as SQL for the driver.

Its engine would do this too, but for a pass's small statements it costs several times what SQLite does.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import ColumnElement, CompoundSelect, MetaData, Select, UpdateBase, bindparam, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

Statement = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]] | UpdateBase

_DIALECT = sqlite.dialect(paramstyle="named")


class Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]  # the parameters whose values are part of the statement
    converters: list[tuple[int, Callable[[Any], Any]]]  # for the columns that hold enums and booleans

    def convert(self, row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for position, converter in self.converters:
            values[position] = converter(values[position])
        return values


_compiled: WeakKeyDictionary[Statement, dict[tuple[str, ...], Compiled]] = WeakKeyDictionary()


def compiled(statement: Statement, parameters: Mapping[str, Any]) -> Compiled:
    """Return its SQL, which is kept as long as the statement is. So build a frequent statement only once.

    An INSERT or UPDATE writes the columns that `parameters` names.
    """
    variants, names = _compiled.setdefault(statement, {}), tuple(parameters)
    if names not in variants:
        variants[names] = _compile(statement, names)
    return variants[names]


def is_among(column: ColumnElement[int], parameter: str) -> ColumnElement[bool]:
    """Return a test against a parameter that is a JSON list, so that the SQL is the same for any length."""
    return column.in_(select(func.json_each(bindparam(parameter)).table_valued("value").c.value))


def definitions(metadata: MetaData) -> Iterator[str]:
    """Yield the SQL that creates these tables and their indexes."""
    for table in metadata.sorted_tables:
        yield str(CreateTable(table).compile(dialect=_DIALECT))
        yield from (str(CreateIndex(index).compile(dialect=_DIALECT)) for index in table.indexes)


def _compile(statement: Statement, names: Sequence[str]) -> Compiled:
    # A list in `in_` can be spelt out only in a statement that has all its values.
    result: Any = statement.compile(
        dialect=_DIALECT, column_keys=list(names), compile_kwargs={"render_postcompile": not names}
    )
    required = {name for bind, name in result.bind_names.items() if bind.required}
    converters = (
        column.type.dialect_impl(_DIALECT).result_processor(_DIALECT, None)
        for column in statement.exported_columns
    )
    return Compiled(
        result.string,
        {name: value for name, value in result.params.items() if name not in required},
        [(position, converter) for position, converter in enumerate(converters) if converter],
    )
