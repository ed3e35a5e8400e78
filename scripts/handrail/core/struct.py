"""Dataclasses without their import, which would add a third to every hook's start."""

from __future__ import annotations

from handrail.core.annotations import dataclass_transform


@dataclass_transform(eq_default=False)
class Struct:
    """Its constructor takes the annotated fields, in order or by name. Only a type checker verifies the call."""

    _fields: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        # From Python 3.14 on, they are there only in a module that imports `annotations` from `__future__`.
        cls._fields += tuple(vars(cls).get("__annotations__", ()))

    def __init__(self, *values: object, **named: object) -> None:
        vars(self).update(zip(self._fields, values), **named)
