"""Turn options into flags, and flags into keywords."""

import argparse
import ast
import re
import shlex
from collections.abc import Collection, Iterable
from typing import Any

from gpucurve.options.fields import Option, Options

Groups = Iterable[type[Options]]

KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


def add_flags(
    parser: argparse.ArgumentParser, groups: Groups, required: Collection[str] = ()
) -> None:
    """Add a flag for each option. One that is not given is None, and so takes its default."""
    sections: dict[str, Any] = {Options.title: parser}
    for group in groups:
        for own in filter(lambda own: own.has_flag, group.options()):
            if group.title not in sections:
                sections[group.title] = parser.add_argument_group(group.title)
            flags = ["-o", flag(own.name)] if own.name == "output" else [flag(own.name)]
            sections[group.title].add_argument(
                *flags,
                required=own.name in required,
                help=(own.help if own.name in required else own.description).replace("%", "%%"),
                **_parsing(own),
            )


def keywords(arguments: argparse.Namespace, groups: Groups) -> dict[str, Any]:
    """Return the options that were given, as keywords."""
    names = (own.name for group in groups for own in group.options() if own.has_flag)
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def with_flags(message: str) -> str:
    """Rewrite the keywords in a message as flags.

    Examples
    --------
    >>> with_flags("Give `overwrite=True`, `patient='Study ID'` or a lower `rows_per_patient`.")
    "Give --overwrite, --patient 'Study ID' or a lower --rows-per-patient."
    """

    def rewritten(match: re.Match[str]) -> str:
        name, written = match.groups()
        try:
            value = True if written is None else ast.literal_eval(written)
        except (SyntaxError, ValueError):
            return match[0]
        return flag(name) if value is True else f"{flag(name)} {shlex.quote(str(value))}"

    return KEYWORD.sub(rewritten, message)


def _parsing(own: Option) -> dict[str, Any]:
    if own.type is bool:
        action = argparse.BooleanOptionalAction if own.default else "store_true"
        return {"action": action, "default": None}
    return {
        "type": own.type if own.type in (int, float) else str,
        "metavar": own.metavar or "|".join(own.choices or ()),
    }
