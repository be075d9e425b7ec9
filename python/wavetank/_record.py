"""Typed, read-only attributes over the objects of a JSON report."""

import copy
import functools
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints


class Record:
    """An object of a JSON report. Each key is an attribute; an absent one is None or []."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """Returns a copy of the object as the command's `--json` prints it."""
        return copy.deepcopy(self._data)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_"):
                field_type = get_field_types(type(self)).get(name)
                if name in self._data:
                    return convert_value(self._data[name], field_type)
                if field_type is not None:
                    return [] if get_origin(field_type) is list else None
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        record_class: type = type(self)
        return sorted({*super().__dir__(), *get_field_types(record_class), *self._data})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._data == other._data

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._data)
        return f"{type(self).__name__}({fields})"


@functools.cache
def get_field_types(record_class: type) -> dict[str, Any]:
    return get_type_hints(record_class)


def find_record_class(field_type: Any) -> type[Record] | None:
    """Returns the record class in an annotation such as `list[Finding] | None`."""
    if isinstance(field_type, type) and issubclass(field_type, Record):
        return field_type
    return next(filter(None, map(find_record_class, get_args(field_type))), None)


def convert_value(value: Any, field_type: Any) -> Any:
    if isinstance(value, list):
        return [convert_value(item, field_type) for item in value]
    if isinstance(value, dict):
        record_class = find_record_class(field_type)
        return record_class(value) if record_class else copy.deepcopy(value)
    return value
