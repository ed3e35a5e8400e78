"""The names of `typing`, without its import, which would add a tenth to every hook's start.

A type checker sees the real ones. At run time, each stand-in only has to accept what an alias does with it.
"""

__all__ = ["Any", "Literal", "NoReturn", "Optional", "Protocol", "TypeVar", "Union", "dataclass_transform"]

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
