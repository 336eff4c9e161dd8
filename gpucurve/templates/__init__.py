"""Fill the HTML templates. Every value is escaped, so users' text stays text."""

import functools
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(**values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpucurve"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "thousands": "{:,}".format}
    return environment
