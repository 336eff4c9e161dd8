"""Which classifier, with which settings."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gpucurve.errors import InputError, suggest

MAX_CLASSES = 64
DEFAULT_CLASSIFIERS = "svm-linear,svm-rbf,knn,c45"
OWN = "estimator"  # the kind of a user's own estimator


class Setting(NamedTuple):
    """A number above 0 and up to `most`. One whose default is an int must be whole."""

    default: float | None
    most: float


SETTINGS: dict[str, dict[str, Setting]] = {
    "svm-linear": {"C": Setting(1.0, 1e6)},
    "svm-rbf": {"C": Setting(1.0, 1e6), "gamma": Setting(None, 1e6)},
    "knn": {"k": Setting(3, 1000)},
    "c45": {"min_leaf": Setting(2, 1e6), "confidence": Setting(0.25, 0.5)},
    "tree": {},
    "forest": {"trees": Setting(100, 10_000)},
}


@dataclass(frozen=True)
class Classifier:
    """A built-in `kind` with all its settings, or a scikit-learn estimator."""

    name: str
    kind: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    estimator: Any = None


def parse_classifiers(wanted: Any) -> tuple[Classifier, ...]:
    """Read text, an estimator, a list of those, or a mapping from names to those.

    Examples
    --------
    >>> [c.name for c in parse_classifiers("KNN:k=7, svm-rbf:c=10,gamma=scale")]
    ['knn:k=7', 'svm-rbf:C=10']
    """
    found = _parse(wanted)
    if not found:
        raise InputError(f"No classifier was named. {suggest('', SETTINGS)}")
    seen: Counter[str] = Counter()
    distinct = []
    for classifier in found:
        seen[classifier.name] += 1
        if seen[classifier.name] == 1:
            distinct.append(classifier)
        elif classifier.kind == OWN:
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
        return [Classifier(type(wanted).__name__, OWN, estimator=wanted)]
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
        return _parse(list(SETTINGS))
    if kind not in SETTINGS:
        raise InputError(f"There is no classifier {name!r}. {suggest(name, SETTINGS)}")
    defaults = {key: setting.default for key, setting in SETTINGS[kind].items()}
    settings = defaults | dict(_setting(kind, text) for text in assignments)
    changes = [f":{key}={value:g}" for key, value in settings.items() if value != defaults[key]]
    return [Classifier(kind + "".join(changes), kind, settings)]


def _setting(kind: str, assignment: str) -> tuple[str, float | None]:
    given, text = (side.strip() for side in assignment.split("=", 1))
    keys = {key.lower(): key for key in SETTINGS[kind]}
    if (key := keys.get(given.lower())) is None:
        advice = suggest(given, keys.values()) if keys else "It takes none."
        raise InputError(f"{kind} has no setting {given!r}. {advice}")
    if key == "gamma" and text.lower() == "scale":
        return key, None
    default, most = SETTINGS[kind][key]
    whole = isinstance(default, int)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= most or (whole and not value.is_integer()):
        number = "a whole number" if whole else "a number"
        raise InputError(f"{kind}'s {key} must be {number} above 0, up to {most:g}, not {text!r}.")
    return key, int(value) if whole else value
