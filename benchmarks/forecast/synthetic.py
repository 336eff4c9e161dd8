"""Made-up cohorts that are wider, weaker or more clustered than the real ones at hand."""

from dataclasses import replace

import numpy as np

from gpucurve.data.dataset import Dataset


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def cohort(features, labels, patients=None):
    patients = np.arange(len(labels)) if patients is None else patients
    return Dataset(
        features=features,
        feature_names=tuple(map(str, range(features.shape[1]))),
        labels=labels,
        class_names=tuple(map(str, range(labels.max() + 1))),
        patient_index=patients,
        patient_names=tuple(map(str, range(patients.max() + 1))),
        weights=np.ones(len(labels)),
    )


def class_shares(rng, n_classes, rarest):
    shares = np.geomspace(1, 1 if rng.random() < 0.4 else rng.uniform(rarest, 1), n_classes)
    return shares / shares.sum()


def latent_rows(rng, labels, n_latent, separation):
    """Return Gaussian classes, each of one or several lumps, that differ in a few directions."""
    n_classes, n_lumps = labels.max() + 1, rng.choice([1, 1, 2, 4])
    strength = np.arange(1, n_latent + 1) ** -rng.uniform(0, 1.5)
    strength *= separation / np.linalg.norm(strength) / 2**0.5
    centres = rng.normal(size=(n_classes, 1, n_latent))
    centres = centres + (n_lumps > 1) * rng.uniform(0.3, 1.2) * rng.normal(
        size=(n_classes, n_lumps, n_latent)
    )
    spreads = np.exp(rng.normal(size=(n_classes, n_latent)) * min(separation, 1) * rng.random() / 4)
    noise = rng.normal(size=(len(labels), n_latent)) * spreads[labels]
    return centres[labels, rng.integers(n_lumps, size=len(labels))] * strength + noise


def observed(rng, latent, n_features):
    """Return correlated, noisy and often skewed measurements of latent factors."""
    n_latent = latent.shape[1]
    loadings = rng.normal(size=(n_latent, n_features))
    loadings *= rng.random(loadings.shape) < log_uniform(rng, 1 / n_latent, 1)
    loadings[rng.integers(n_latent, size=n_features), np.arange(n_features)] += 1
    loadings *= (rng.permutation(n_latent)[:, None] + 1.0) ** -rng.uniform(0, 0.8)
    features = latent @ (loadings / np.linalg.norm(loadings, axis=0))
    features += log_uniform(rng, 0.1, 1) * rng.normal(size=features.shape)
    features /= features.std(axis=0)
    skewed = rng.random(n_features) < rng.choice([0, 0.3, 0.8])
    return np.where(skewed, np.exp(features * rng.uniform(0.3, 1, n_features)), features)


def table(rng, n_patients, *, signal=True, widest=500):
    """Return one row a patient."""
    n_classes, n_features = rng.choice([2, 2, 2, 2, 2, 3, 3, 5]), int(log_uniform(rng, 4, widest))
    labels = rng.choice(n_classes, n_patients, p=class_shares(rng, n_classes, 0.2))
    n_latent = int(log_uniform(rng, 3, min(n_features, 80) + 1))
    latent = latent_rows(rng, labels, n_latent, log_uniform(rng, 0.7, 6) * signal)
    features = observed(rng, latent, n_features)
    return cohort(features, labels)


def shifted_normals(rng, n_patients):
    """Return two classes of independent normal features, of which a few have shifted means."""
    labels = rng.choice(2, n_patients, p=class_shares(rng, 2, 0.3))
    features = rng.normal(size=(n_patients, int(log_uniform(rng, 2, 300))))
    shifts = rng.normal(size=int(log_uniform(rng, 1, min(features.shape[1], 20) + 1)))
    distance = log_uniform(rng, 0.4, 3)
    features[:, : len(shifts)] += labels[:, None] * shifts * distance / np.linalg.norm(shifts)
    return cohort(features, labels)


def with_sites(rng, n_sites, n_each, strength):
    """Return a table in which each site has its own prevalence, offsets, gains and contrast.

    `strength` is about the size of a site's offsets, in standard deviations of a feature.
    """
    sites, n_features = np.repeat(np.arange(n_sites), n_each), int(log_uniform(rng, 5, 60))
    log_odds = rng.normal(size=n_sites) * min(strength, 0.7)
    labels = (rng.logistic(size=len(sites)) < log_odds[sites]).astype(int)
    n_latent = int(log_uniform(rng, 3, min(n_features, 20) + 1))
    latent = latent_rows(rng, labels, n_latent, log_uniform(rng, 1.5, 5))
    latent += rng.normal(size=(n_sites, n_latent))[sites] * strength * rng.random()
    features = observed(rng, latent, n_features)
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    gains, offsets, noises = rng.normal(size=(3, n_sites, n_features)) * strength
    features = features * np.exp(gains[sites] / 3) + offsets[sites] * rng.uniform(0.3, 1)
    features += rng.normal(size=features.shape) * abs(noises[sites, :1]) / 2
    names = tuple(map(str, range(n_sites)))
    return replace(cohort(features, labels), site_index=sites, site_names=names)


def pixels(rng, n_patients, n_rows, *, layout=None, signal=True):
    """Return many rows a patient, with each patient and each lesion shifted in its own way.

    `layout` is ``masks``, ``rare`` (small lesions, which many patients lack), ``three`` (classes),
    ``one-class`` (a label for each patient) or ``cases`` (a label for each of a patient's cases).
    """
    layout = layout or rng.choice(["masks", "masks", "rare", "three", "one-class", "cases"])
    patients, labels, lesions = _layout(rng, n_patients, n_rows, layout)
    n_features = int(log_uniform(rng, 4, 40))
    n_latent = int(log_uniform(rng, 3, n_features + 1))
    latent = latent_rows(rng, labels, n_latent, log_uniform(rng, 1, 6) * signal)
    for groups in (patients, lesions):
        shifts = rng.normal(size=(groups.max() + 1, n_latent))
        shifts *= np.exp(rng.normal(size=(len(shifts), 1)) * rng.uniform(0, 0.5))
        latent += log_uniform(rng, 0.15, 1) * shifts[groups]
    return cohort(observed(rng, latent, n_features), labels, patients)


def _layout(rng, n_patients, n_rows, layout):
    """Return each row's patient, class, and lesion or case."""
    patients = np.repeat(np.arange(n_patients), n_rows)
    if layout in ("one-class", "cases"):
        n_cases = rng.integers(1, 4, n_patients) if layout == "cases" else np.ones(n_patients, int)
        cases = 3 * patients + rng.integers(n_cases[patients])
        labels = rng.choice(2, 3 * n_patients, p=class_shares(rng, 2, 0.4))[cases]
        return patients, labels, cases
    share = rng.beta(2, 10 if layout == "rare" else 3, n_patients)
    if layout == "rare":
        share *= rng.random(n_patients) < 0.6
    labels = (rng.random(len(patients)) < share[patients]).astype(int)
    if layout == "three":
        labels *= rng.integers(1, 3, len(labels))
    return patients, labels, 3 * patients + labels
