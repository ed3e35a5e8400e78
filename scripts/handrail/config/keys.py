"""The means to declare config keys."""

from __future__ import annotations

from collections.abc import Callable

from handrail.core.annotations import Any, Struct

# Whether an untrusted config may set this value, or list item, over the inherited one.
# Its docstring is what docs/config.md says of the key.
Allowance = Callable[[Any, Any], bool]


def never(value: Any, inherited: Any) -> bool:
    """Ignored."""
    return bool(value == inherited)


def user_only(value: Any, inherited: Any) -> bool:
    """Ignored, even once trusted."""
    return False


def always(value: Any, inherited: Any) -> bool:
    """Applies."""
    return True


def only_on(value: bool, inherited: bool) -> bool:
    """Only `true`."""
    return value or not inherited


def only_off(value: bool, inherited: bool) -> bool:
    """Only `false`."""
    return inherited or not value


class Key(Struct):
    """A key's annotation is its type. `section` is the class of its value, or of its items.

    With `may_be_single`, a list of one item may be written as that item.
    """

    default: Any
    doc: str
    untrusted: Allowance = staticmethod(never)
    choices: tuple[str, ...] = ()
    section: type[Section] | None = None
    may_be_single: bool = False

    def build(self, value: Any) -> Any:
        if self.section is None:
            return value
        return [self.section(item) for item in value] if isinstance(value, list) else self.section(value)


key: Callable[..., Any] = Key  # so that a declaration passes for a value of its type


class Section:
    """A mapping in the config, whose keys become attributes."""

    # Groups of keys. Of each group, the mapping must give exactly one.
    ONE_OF: tuple[tuple[str, ...], ...] = ()
    # Keys that make sense only with one of some others.
    NEEDS: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def __init__(self, values: dict[str, Any] | None = None) -> None:
        for name, declared in self.declared().items():
            setattr(self, name, declared.build((values or {}).get(name, declared.default)))

    @classmethod
    def declared(cls) -> dict[str, Key]:
        return {name: value for name, value in vars(cls).items() if isinstance(value, Key)}
