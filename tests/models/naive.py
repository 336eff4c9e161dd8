"""Slow, obvious splits of lists of numbers, texts and None, sharing no code with the product."""

import math
from collections import Counter
from itertools import pairwise
from statistics import fmean, pvariance


def shares(labels):
    return [count / len(labels) for count in Counter(labels).values()]


def entropy(labels):
    return -sum(share * math.log2(share) for share in shares(labels))


IMPURITIES = {
    "gain": entropy,
    "gini": lambda labels: 1 - sum(share**2 for share in shares(labels)),
    "squared_error": pvariance,
}


def groups(column, labels, test):
    found = {}
    for value, label in zip(column, labels, strict=True):
        found.setdefault(test(value), []).append(label)
    return list(found.values())


def gain(column, labels, test, impurity):
    parts = groups(column, labels, test)
    return impurity(labels) - fmean(map(impurity, parts), [len(part) for part in parts])


def questions(column):
    """Return each way to ask about a column, as a function from a value to its branch."""
    known = sorted({value for value in column if value is not None})
    if any(isinstance(value, str) for value in known):
        return [lambda value: value]
    limits = [(low + high) / 2 for low, high in pairwise(known)] + [math.inf]
    return [lambda value, at=at: value if value is None else value > at for at in limits]


def best_gain(columns, labels, impurity):
    """Return the most that a split into two branches or more gains, or None if there is none."""
    gains = [
        gain(column, labels, test, impurity)
        for column in columns
        for test in questions(column)
        if len(groups(column, labels, test)) > 1
    ]
    return max(gains, default=None)
