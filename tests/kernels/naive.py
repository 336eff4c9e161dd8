"""Slow, obvious versions of the classifiers, which share no code with the kernels."""

import math
from collections import defaultdict
from statistics import NormalDist

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def svm_decisions(gram, test_gram, labels, costs):
    """Solve the two-class dual with a general optimiser. Class 0 is positive."""
    signs = np.where(labels == 0, 1.0, -1.0)
    q = gram * np.outer(signs, signs)
    alpha = minimize(
        lambda a: (a @ q @ a / 2 - a.sum(), q @ a - 1),
        np.zeros(len(signs)),
        jac=True,
        method="SLSQP",
        bounds=[(0, cost) for cost in costs],
        constraints={"type": "eq", "fun": lambda a: a @ signs},
        options={"ftol": 1e-12, "maxiter": 1000},
    ).x
    outputs = gram @ (alpha * signs)
    intercept = min(signs - outputs, key=lambda b: costs @ np.maximum(1 - signs * (outputs + b), 0))
    return test_gram @ (alpha * signs) + intercept


def tally(labels, weights):
    totals = defaultdict(float)
    for label, weight in zip(labels, weights, strict=True):
        totals[label] += weight
    return totals


def heaviest(labels, weights):
    totals = tally(labels, weights)
    return min(label for label in totals if totals[label] > max(totals.values()) * (1 - 1e-6))


def knn(train, labels, weights, row, k):
    nearest = sorted(range(len(train)), key=lambda i: ((train[i] - row) ** 2).sum())[:k]
    return heaviest(labels[nearest], weights[nearest])


def entropy(labels, weights):
    shares = [total / sum(weights) for total in tally(labels, weights).values()]
    return -sum(share * math.log2(share) for share in shares)


def gini(labels, weights):
    return 1 - sum((total / sum(weights)) ** 2 for total in tally(labels, weights).values())


def cuts(column, labels, weights, impurity, least=0.0):
    """Return (gain, threshold) for each cut that leaves the least weight on both sides."""
    values, found = sorted(set(column)), []
    for lower, upper in zip(values, values[1:], strict=False):  # noqa: RUF007
        sides = column <= lower, column > lower
        if min(weights[side].sum() for side in sides) >= least - 1e-6:
            after = sum(weights[s].sum() * impurity(labels[s], weights[s]) for s in sides)
            found.append((impurity(labels, weights) - after / weights.sum(), (lower + upper) / 2))
    return found


def first_best(options):
    return next((it for it in options if it[0] >= max(o[0] for o in options) - 1e-6), None)


def tree(train, labels, weights, row, impurity=entropy):
    """Follow one row down an unpruned tree."""
    options = [
        (gain, feature, threshold)
        for feature, column in enumerate(train.T)
        for gain, threshold in cuts(column, labels, weights, impurity)
    ]
    if len(set(labels)) == 1 or not options:
        return heaviest(labels, weights)
    _, feature, threshold = first_best(options)
    same = (train[:, feature] <= threshold) == (row[feature] <= threshold)
    return tree(train[same], labels[same], weights[same], row, impurity)


class C45:
    """A node is None for a leaf, or else (feature, threshold, left, right)."""

    def __init__(self, train, labels, weights):
        self.X, self.y, self.w = train, labels, weights
        self.rows = np.arange(len(labels))
        self.root = self.prune(self.collapse(self.grow(self.rows), self.rows), self.rows)

    def predict(self, row):
        node, rows = self.root, self.rows
        while node:
            side = int(row[node[0]] > node[1])
            node, rows = node[2 + side], self.split(node, rows)[side]
        return heaviest(self.y[rows], self.w[rows])

    def split(self, node, rows):
        left = self.X[rows, node[0]] <= node[1]
        return rows[left], rows[~left]

    def grow(self, rows):
        y, w, options = self.y[rows], self.w[rows], []
        least = max(2, min(0.1 * w.sum() / len(set(self.y)), 25))
        for feature, column in enumerate(self.X[rows].T if len(rows) >= 2 * least else []):
            if found := cuts(column, y, w, entropy, least):
                gain, threshold = first_best(found)
                gain -= math.log2(len(found)) / w.sum()
                if gain > 1e-6:
                    options.append(
                        (gain / entropy(column <= threshold, w), gain, feature, threshold)
                    )
        if not options:
            return None
        average = np.mean([option[1] for option in options])
        *_, feature, threshold = first_best([it for it in options if it[1] >= average - 1e-3])
        test = feature, max(value for value in self.X[:, feature] if value <= threshold)
        return (*test, *map(self.grow, self.split(test, rows)))

    def over_leaves(self, node, rows, measure):
        if node is None:
            return measure(self.w[rows].sum(), max(tally(self.y[rows], self.w[rows]).values()))
        parts = zip(node[2:], self.split(node, rows), strict=True)
        return sum(self.over_leaves(child, own, measure) for child, own in parts)

    def collapse(self, node, rows):
        as_tree, as_leaf = (self.over_leaves(it, rows, np.subtract) for it in (node, None))
        if as_tree >= as_leaf - 1e-3:
            return None
        return (*node[:2], *map(self.collapse, node[2:], self.split(node, rows)))

    def prune(self, node, rows):
        if node is None:
            return None
        left, right = self.split(node, rows)
        node = (*node[:2], self.prune(node[2], left), self.prune(node[3], right))
        branch = node[2 + int(self.w[right].sum() > self.w[left].sum() - 1e-6)]
        leaf, whole, raised = (self.over_leaves(it, rows, pessimism) for it in (None, node, branch))
        if leaf <= min(whole, raised) + 0.100001:
            return None
        return self.prune(branch, rows) if raised <= whole + 0.100001 else node


def pessimism(n, right):
    wrong, z = n - right, NormalDist().inv_cdf(0.75)
    if wrong < 1 - 1e-9:
        return (1 - wrong) * n * (1 - 0.25 ** (1 / n)) + wrong * pessimism(n, n - 1)
    if wrong + 0.5 >= n:
        return n
    f = (wrong + 0.5) / n
    return (
        n
        * (f + z**2 / (2 * n) + z * math.sqrt(f / n - f**2 / n + z**2 / (4 * n**2)))
        / (1 + z**2 / n)
    )


def logistic(train, labels, weights, C, is_lasso):
    """Return the coefficients and intercepts of each class, from a general optimiser.

    A coefficient is a positive part less a negative part, which makes the lasso's penalty smooth.
    Of two classes, the first has no coefficients.
    """
    n_classes, n_features = labels.max() + 1, train.shape[1]
    n_free, outcomes = 1 if n_classes == 2 else n_classes, np.eye(n_classes)[labels]

    def unpack(values):
        whole = np.zeros((n_classes, 2 * n_features + 1))
        whole[-n_free:] = values.reshape(n_free, -1)
        return whole[:, :n_features] - whole[:, n_features:-1], whole[:, -1], whole[:, :-1]

    def objective(values):
        coefficients, intercepts, parts = unpack(values)
        log_chances = log_softmax(train @ coefficients.T + intercepts, axis=1)
        residuals = C * weights[:, None] * (np.exp(log_chances) - outcomes)
        slopes = residuals.T @ train + (0 if is_lasso else coefficients)
        gradient = np.column_stack([slopes + is_lasso, is_lasso - slopes, residuals.sum(axis=0)])
        penalty = parts.sum() if is_lasso else (coefficients**2).sum() / 2
        loss = -C * weights @ (outcomes * log_chances).sum(axis=1)
        return loss + penalty, gradient[-n_free:].ravel()

    bounds = ([(0, None)] * 2 * n_features + [(None, None)]) * n_free
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 50_000, "maxfun": 50_000}
    found = minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options)
    return unpack(found.x)[:2]


def boosted_logits(train, labels, weights, test, n_rounds, rate, max_leaves, min_leaf):
    """Return each test row's logit for each class. Of two classes, only the second has trees."""
    rows, n_train = np.vstack([train, test]), len(train)
    outcomes = np.eye(labels.max() + 1)[labels]
    logits = np.tile(np.log(weights @ outcomes), (len(rows), 1))
    for _ in range(n_rounds):
        chances = np.exp(log_softmax(logits[:n_train], axis=1))
        for label in range(len(outcomes.T) == 2, len(outcomes.T)):
            g = weights * (chances - outcomes)[:, label]
            h = weights * (chances * (1 - chances))[:, label]
            for leaf in newton_leaves(rows, g, h, max_leaves, min_leaf):
                logits[leaf, label] -= rate * g[leaf[:n_train]].sum() / h[leaf[:n_train]].sum()
    return logits[n_train:]


def newton_leaves(rows, g, h, max_leaves, min_leaf):
    """Split the leaf that gains most, again and again. The rows after `g`'s are test rows."""

    def score(leaf):
        return g[leaf[: len(g)]].sum() ** 2 / h[leaf[: len(g)]].sum()

    leaves = [np.ones(len(rows), bool)]
    while len(leaves) < max_leaves:
        options = []
        for number, leaf in enumerate(leaves):
            for column in rows.T:
                values = np.unique(column[: len(g)])
                for threshold in (values[1:] + values[:-1]) / 2:
                    sides = leaf & (column <= threshold), leaf & (column > threshold)
                    if min(side[: len(g)].sum() for side in sides) >= min_leaf:
                        options.append((sum(map(score, sides)) - score(leaf), number, sides))
        if not options or (best := first_best(options))[0] < 1e-6:
            break
        leaves[best[1] : best[1] + 1] = best[2]
    return leaves


def f_statistic(column, labels):
    groups = [column[labels == label] for label in set(labels)]
    between = sum(len(group) * (group.mean() - column.mean()) ** 2 for group in groups)
    within = sum(((group - group.mean()) ** 2).sum() for group in groups)
    return between / (len(groups) - 1) / (within / (len(column) - len(groups)))
