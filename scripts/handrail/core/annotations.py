"""What we use of `typing` and `dataclasses`, without their imports, which would add half to every hook's start.

A type checker sees the real names. At run time, each stand-in only has to accept what an alias does with it.
"""

__all__ = ["Any", "Literal", "NoReturn", "Optional", "Protocol", "Struct", "TypeVar", "Union"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NoReturn, Optional, Protocol, TypeVar, Union

    from typing_extensions import dataclass_transform
else:
    Any = NoReturn = Protocol = object
    Literal = Optional = Union = tuple
    TypeVar = str

    def dataclass_transform(**options):
        return lambda cls: cls


@dataclass_transform(eq_default=False)
class Struct:
    """Its constructor takes the annotated fields, in order or by name."""

    _fields: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        # From Python 3.14 on, they are there only in a module that imports `annotations` from `__future__`.
        cls._fields += tuple(vars(cls).get("__annotations__", ()))

    def __init__(self, *values: object, **named: object) -> None:
        if named and (unknown := named.keys() - self._fields):
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}")
        vars(self).update(zip(self._fields, values), **named)
