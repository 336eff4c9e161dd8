"""Read the classifiers that a user names, with their settings."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.own_estimator import OwnEstimator
from gpucurve.classifiers.spec import Classifier, Spec
from gpucurve.errors import InputError, suggest

MOST_CANDIDATES = 200


def parse_classifiers(wanted: Any) -> tuple[Classifier, ...]:
    """Read text, an estimator, a list of those, or a mapping from names to those.

    Examples
    --------
    >>> [c.name for c in parse_classifiers("KNN:k=7, svm-rbf:c=10,gamma=scale")]
    ['knn:k=7', 'svm-rbf:C=10']
    >>> parse_classifier("svm-rbf:select=10:C=10/0.3/1").settings
    {'C': [0.3, 1.0, 10.0], 'gamma': None, 'select': 10}
    """
    found = _parse(wanted)
    if not found:
        raise InputError(f"No classifier was named. {suggest('', SPECS)}")
    seen: Counter[str] = Counter()
    distinct = []
    for classifier in found:
        seen[classifier.name] += 1
        if seen[classifier.name] == 1:
            distinct.append(classifier)
        elif not classifier.spec.has_kernel:
            distinct.append(replace(classifier, name=f"{classifier.name}-{seen[classifier.name]}"))
    return tuple(distinct)


def parse_classifier(wanted: Any) -> Classifier:
    """Read exactly one classifier."""
    first, *others = parse_classifiers(wanted)
    if others:
        raise InputError(f"{wanted!r} names {1 + len(others)} classifiers. Give one.")
    return first


def _parse(wanted: Any) -> list[Classifier]:
    if isinstance(wanted, Classifier):
        return [wanted]
    if isinstance(wanted, str):
        return list(_parse_text(wanted))
    if hasattr(wanted, "fit") and hasattr(wanted, "predict") and not isinstance(wanted, type):
        return [Classifier(type(wanted).__name__, OwnEstimator(), estimator=wanted)]
    if isinstance(wanted, Mapping):
        return [replace(parse_classifier(one), name=str(name)) for name, one in wanted.items()]
    if isinstance(wanted, Iterable):
        return [classifier for one in wanted for classifier in _parse(one)]
    raise InputError(
        f"{wanted!r} is not a classifier. Give a name, such as 'svm-rbf', "
        "or an instance of an estimator, such as LogisticRegression()."
    )


@functools.lru_cache
def _parse_text(text: str) -> tuple[Classifier, ...]:
    return tuple(classifier for words in _split(text) for classifier in _built_in(*words))


def _split(text: str) -> list[list[str]]:
    """Return each classifier's name and settings. A setting may follow a colon or a comma."""
    groups: list[list[str]] = []
    for part in text.replace(":", ",").split(","):
        if "=" in part and groups:
            groups[-1].append(part)
        elif part.strip():
            groups.append([part.strip()])
    return groups


def _built_in(name: str, *assignments: str) -> list[Classifier]:
    kind = name.lower().replace("_", "-").replace(".", "")
    if kind == "all" and not assignments:
        return _parse(list(SPECS))
    spec = SPECS[kind]
    settings = spec.defaults | dict(_setting(spec, text) for text in assignments)
    settings = {key: value for key, value in settings.items() if value or key in spec.settings}
    changes = [
        f":{key}={spec.written(key, value)}"
        for key, value in settings.items()
        if value != spec.defaults.get(key)
    ]
    n_candidates = math.prod(len(it) for it in settings.values() if isinstance(it, list))
    if n_candidates > MOST_CANDIDATES:
        raise InputError(
            f"{kind} is given {n_candidates:,} combinations of settings to tune over. "
            f"The limit is {MOST_CANDIDATES}."
        )
    return [Classifier(kind + "".join(changes), spec, settings)]


def _setting(spec: Spec, assignment: str) -> tuple[str, Any]:
    """Return a setting's name, and its value or a list of the values to tune over."""
    given, text = (side.strip() for side in assignment.split("=", 1))
    keys = {key.lower(): key for key in spec.all_settings}
    if (key := keys.get(given.lower())) is None:
        raise InputError(f"{spec.name} has no setting {given!r}. {suggest(given, keys.values())}")
    if text.lower() == spec.all_settings[key].automatic:
        return key, None
    values = sorted({_number(spec, key, part.strip()) for part in text.split("/")})
    return key, values[0] if len(values) == 1 else values


def _number(spec: Spec, key: str, text: str) -> float:
    setting = spec.all_settings[key]
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not setting.least <= value <= setting.most or (setting.is_whole and not value.is_integer()):
        number = "a whole number" if setting.is_whole else "a number"
        raise InputError(
            f"The {key} of {spec.name} must be {number} from {setting.least:g} to "
            f"{setting.most:g}, not {text!r}. Several, as in 1/2/4, are tuned."
        )
    return int(value) if setting.is_whole else value
