"""An option is one field of a dataclass. Its check, its flag and its help follow from the field."""

import dataclasses
import textwrap
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, ClassVar

from gpucurve.errors import InputError, suggest
from gpucurve.options.checks import one_of, positive_number, whole_number


@dataclass(frozen=True, kw_only=True)
class Option:
    """What `option` was told about a field, with the field's name and type."""

    default: Any
    help: str
    metavar: str | None
    choices: Iterable[str] | None
    least: int
    most: int | None
    check: Callable[[str, Any], Any] | None
    has_flag: bool
    name: str = ""
    type: Any = None

    @property
    def description(self) -> str:
        """The help, with the default unless that is left to the data."""
        has_default = self.default is not None and self.default is not False
        return f"{self.help} The default is {self.default}." if has_default else self.help

    def checked(self, value: Any) -> Any:
        """Return a value in its proper type. None stands for the default."""
        if value is None and (value := self.default) is None:
            return None
        if self.check:
            return self.check(self.name, value)
        if self.choices is not None:
            return one_of(self.name, value, self.choices)
        if self.type is int:
            return whole_number(self.name, value, least=self.least, most=self.most)
        return positive_number(self.name, value) if self.type is float else value


def option(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    choices: Iterable[str] | None = None,
    least: int = 1,
    most: int | None = None,
    check: Callable[[str, Any], Any] | None = None,
    has_flag: bool = True,
) -> Any:
    """Declare a field of an `Options` class.

    A value must pass `check`, or else be one of `choices`. With neither, an ``int`` must lie from
    `least` to `most`, and a ``float`` must be positive. `help` is written in whole sentences.
    """
    declared = Option(
        default=default, help=help, metavar=metavar, choices=choices, least=least, most=most,
        check=check, has_flag=has_flag,
    )  # fmt: skip
    return dataclasses.field(default=default, metadata={"option": declared})


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. Making one checks every value.

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Dice(Options):
    ...     sides: int = option(6, "The sides of each die.", least=2)
    >>> Dice(sides=1)
    Traceback (most recent call last):
    gpucurve.errors.InputError: `sides` must be a whole number of at least 2, not 1.
    """

    title: ClassVar[str] = "options"  # the heading of its flags in a command's help

    def __post_init__(self) -> None:
        for own in self.options():
            object.__setattr__(self, own.name, own.checked(getattr(self, own.name)))

    @classmethod
    def options(cls) -> list[Option]:
        return [
            dataclasses.replace(field.metadata["option"], name=field.name, type=_bare(field.type))
            for field in dataclasses.fields(cls)
        ]

    def changed(self) -> list[str]:
        """Return the names of the options that differ from their defaults."""
        defaults = type(self)()
        return [name for name, value in vars(self).items() if value != getattr(defaults, name)]


class Keywords:
    """The keywords that a public function was given, to be read as groups of options."""

    def __init__(self, given: Mapping[str, Any], groups: Iterable[type[Options]]) -> None:
        known = [own.name for group in groups for own in group.options()]
        for name in given:
            if name not in known:
                raise InputError(f"There is no option {name!r}. {suggest(name, known)}")
        self._given = given

    def __contains__(self, name: str) -> bool:
        return self._given.get(name) is not None

    def read[Group: Options](self, group: type[Group]) -> Group:
        return group(**{it.name: self._given.get(it.name) for it in group.options()})


def takes[Function: Callable[..., Any]](*groups: type[Options]) -> Callable[[Function], Function]:
    """List these options in the docstring of a function that takes them as keywords."""

    def document(function: Function) -> Function:
        entries = (
            f"{own.name}\n{textwrap.indent(textwrap.fill(own.description, 88), '    ')}"
            for group in groups
            for own in group.options()
        )
        summary, _, rest = (function.__doc__ or "").partition("\n")
        section = "\n".join(["Other Parameters", "----------------", *entries])
        before, heading, after = textwrap.dedent(rest).partition("\nExamples\n")
        function.__doc__ = f"{summary}\n{before}\n{section}\n{heading}{after}"
        return function

    return document


def _bare(annotation: Any) -> Any:
    """Return ``int`` for ``int | None``, and any other annotation as it is."""
    if isinstance(annotation, UnionType):
        members = [member for member in typing.get_args(annotation) if member is not NoneType]
        return members[0] if len(members) == 1 else annotation
    return annotation
