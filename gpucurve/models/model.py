"""A fitted classifier, with all that it takes to apply it to new patients."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpucurve.classifiers import SPECS
from gpucurve.data.dataset import Dataset
from gpucurve.data.device_arrays import on_host
from gpucurve.errors import InputError, listing
from gpucurve.io.store.destinations import claim_stored
from gpucurve.io.store.model_file import MODEL, read_model, write_model
from gpucurve.io.tables.column_names import find_column
from gpucurve.metrics import dice
from gpucurve.models.calibration import Calibration
from gpucurve.models.coefficients import linear_terms
from gpucurve.models.fingerprints import Fingerprints
from gpucurve.models.training_range import TrainingRange
from gpucurve.models.usual_images import UsualImages
from gpucurve.parallel.timings import Multiple, Trial, target_for
from gpucurve_kernels.fitted import Fitted, read_fitted
from gpucurve_kernels.subsets import Scaling
from gpucurve_kernels.target import CPU, Target

if TYPE_CHECKING:
    import pandas as pd

TRIAL_VALUES = 2**18
PARTS = ("scaling", "fitted", "calibration")
OPTIONAL_PARTS: dict[str, Any] = {
    "fingerprints": Fingerprints,
    "training_range": TrainingRange,
    "usual_images": UsualImages,
}


class Scored(NamedTuple):
    """Some rows' probabilities, (n_classes, n_rows), and the class that each is given."""

    probabilities: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """What `gpucurve.train` returns, and `gpucurve.load` opens.

    Attributes
    ----------
    classifier, kind : str
        Its name with any settings, and without.
    feature_names, class_names : tuple of str
    settings : mapping
        How the features were made, as in `Dataset.settings`.
    training : mapping
        The numbers of patients and rows, each class's prevalence, the held-out error, and under
        ``tuned`` the settings that tuning chose.
    threshold : float or None
        For masks, about the probability of not being background at which rows start to be marked.
    margin : float or None
        For masks, the lead over the background's score above which a row is marked. Otherwise a
        row gets the class with the best score. Both rules are those of a study.
    fingerprints : Fingerprints or None
        Salted one-way hashes of the training rows, for `has_seen`.
    training_range : TrainingRange or None
        Where the training cohort's features lie, to flag cases that are far from it.
    usual_images : UsualImages or None
        How the training images look, to flag an image of another kind.
    notes : tuple of str
        Those of the dataset. They may name cases, and so are not saved.
    """

    classifier: str
    kind: str
    feature_names: tuple[str, ...]
    class_names: tuple[str, ...]
    settings: Mapping[str, Any]
    training: Mapping[str, Any]
    threshold: float | None
    scaling: Scaling
    fitted: Fitted
    calibration: Calibration
    margin: float | None = None
    fingerprints: Fingerprints | None = None
    training_range: TrainingRange | None = None
    usual_images: UsualImages | None = None
    notes: tuple[str, ...] = ()

    @property
    def coefficients(self) -> "pd.DataFrame | None":
        """A linear model's coefficients, for one standard deviation of each feature; else None.

        There is a row for each feature, which is 0 if the feature was not selected. A column named
        "b vs a" is positive towards class b. For logistic regression and the lasso it is in log
        odds, and with more than two classes there is a column for each class instead.
        """
        return linear_terms(self.fitted, self.feature_names, self.class_names)[0]

    @property
    def intercepts(self) -> "pd.Series | None":
        """The intercept for each column of `coefficients`: its value at the features' means."""
        return linear_terms(self.fitted, self.feature_names, self.class_names)[1]

    def predict_proba(self, X: Any, *, engine: str = "auto") -> np.ndarray:
        """Return each row's probability of each class, (n_rows, n_classes).

        `X` is an array with the columns of `feature_names`, or a DataFrame or a `Dataset` that has
        those names. NaN is missing.
        """
        return self.score(X, engine=engine).probabilities.T

    def predict(self, X: Any, *, engine: str = "auto") -> np.ndarray:
        """Return the name of each row's class, as the study's classifier would decide it.

        That need not be the most probable class: with class weights, a rare class is named well
        before its probability at the real prevalence reaches a half.
        """
        return np.array(self.class_names)[self.score(X, engine=engine).classes]

    def score(self, X: Any, *, engine: str = "auto") -> Scored:
        """Return the probabilities and the classes together."""
        rows = self.rows_of(X)
        return self.on(target_for(engine, self.agrees_on, [self.scoring(len(rows))]))(rows)

    def has_seen(self, X: Any) -> np.ndarray | None:
        """Return which rows have exactly the features of a training row.

        It is None for a model from gpucurve 0.1, which kept no fingerprints.
        """
        return None if self.fingerprints is None else self.fingerprints.match(self.rows_of(X))

    def on(self, target: Target) -> Callable[[np.ndarray], Scored]:
        """Send the model to a target once, and return the function that scores rows there."""
        xp, n_classes = target.xp, len(self.class_names)
        scaling, fitted, calibration = (sent(target, getattr(self, part)) for part in PARTS)
        step = max(target.chunk_bytes // (8 * len(self.feature_names)), 64)

        def score(rows: np.ndarray) -> Scored:
            scored = Scored(np.empty((n_classes, len(rows))), np.empty(len(rows), np.intp))
            for start in range(0, len(rows), step):
                run = slice(start, start + step)
                features = xp.asarray(np.array(rows[run], np.float64, order="C"))
                scores = fitted.scores(target, scaling.apply(target, features), n_classes)
                chances = scored.probabilities[:, run] = target.to_host(
                    calibration.apply(xp, scores)
                )
                scored.classes[run] = self._decide(target.to_host(scores), chances)
            return scored

        return score

    def _decide(self, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
        if self.margin is not None:
            return dice.classify(scores, self.margin)
        if self.threshold is not None:  # a model of masks from gpucurve 0.1 draws what it drew
            return np.where(1 - chances[0] > self.threshold, 1 + chances[1:].argmax(axis=0), 0)
        return scores.argmax(axis=1)

    def agrees_on(self, target: Target) -> bool:
        """Return whether a target gives the CPU's probabilities for some fixed rows."""
        rows = self._random_rows(16)
        got, expected = (self.on(it)(rows).probabilities for it in (target, CPU))
        return bool(np.allclose(got, expected, atol=1e-3))

    def scoring(self, n_rows: int) -> Multiple:
        """Describe the scoring of some rows as multiples of a trial, which ``auto`` times."""
        n_features, size = len(self.feature_names), sum(np.size(it) for it in self.fitted)
        name = f"{type(self.fitted).__name__}, {n_features} features, size {size.bit_length()}"
        n_tried = max(TRIAL_VALUES // n_features, 64)
        trial = Trial(name, lambda target: self.on(target)(self._random_rows(n_tried)))
        return Multiple(trial, n_rows / n_tried)

    def _random_rows(self, n_rows: int) -> np.ndarray:
        mean, scale = self.scaling
        noise = np.random.default_rng(0).normal(size=(n_rows, len(mean)))
        return mean + noise / np.where(scale > 0, scale, 1)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as HDF5. `overwrite` lets it replace another model."""
        claim_stored(Path(path), MODEL, overwrite)
        description = {field.name: getattr(self, field.name) for field in fields(self)}
        del description["notes"]
        parts = {name: description.pop(name) for name in (*PARTS, *OPTIONAL_PARTS)}
        groups = {name: part._asdict() for name, part in parts.items() if part is not None}
        write_model(description, groups, Path(path))

    def rows_of(self, X: Any) -> np.ndarray:
        """Return the model's features of an array, a DataFrame or a `Dataset`, in its own order."""
        names = X.feature_names if isinstance(X, Dataset) else getattr(X, "columns", None)
        try:
            if names is not None:
                places = {" ".join(str(name).split()): place for place, name in enumerate(names)}
                found = {name: find_column(name, places, "it") for name in self.feature_names}
                if absent := [name for name, own in found.items() if own is None]:
                    raise InputError(f"it lacks the features {listing(absent)}")
                wanted = [places[str(found[name])] for name in self.feature_names]
                X = np.asarray(X.features if isinstance(X, Dataset) else X)[:, wanted]
            rows = np.asarray(on_host(X), np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"X does not suit the model: {error}. Give them as numbers."
            ) from error
        if rows.shape[1:] != (len(self.feature_names),):
            raise InputError(
                f"X has the shape {rows.shape}, and the model takes {len(self.feature_names):,} "
                f"features a row: {listing(self.feature_names, 3)}."
            )
        return rows

    def __repr__(self) -> str:
        return (
            f"<Model: {self.classifier} on {self.training['n_patients']:,} patients, "
            f"{len(self.feature_names):,} features, {len(self.class_names)} classes>"
        )


def sent(target: Target, arrays: Any) -> Any:
    """Return a named tuple of host arrays with each on the target."""
    return arrays._make(target.xp.asarray(array, order="C") for array in arrays)


def load_model(path: Path) -> Model:
    """Open a model file. Kernels check no index, so arrays that do not fit together are refused."""
    try:
        description, groups = read_model(path)
        description |= {key: tuple(description[key]) for key in ("feature_names", "class_names")}
        model = Model(
            **description,
            scaling=Scaling(**groups["scaling"]),
            fitted=read_fitted(SPECS[description["kind"]].fitted_type, **groups["fitted"]),
            calibration=Calibration(**groups["calibration"]),
            **{
                name: kind(**groups[name])
                for name, kind in OPTIONAL_PARTS.items()
                if name in groups
            },
        )
        n_features, n_classes = len(model.feature_names), len(model.class_names)
        shapes = [array.shape for array in (*model.scaling, *model.calibration)]
        expected = [(n_features,), (n_features,), (n_classes, n_classes), (n_classes,)]
        if known := model.training_range:
            shapes += [array.shape for array in known]
            expected += [(n_features,), (n_features,), (1,)]
        is_whole = model.fitted.is_whole(n_features, n_classes) and shapes == expected
        if not is_whole or (model.usual_images and not model.usual_images.is_whole()):
            raise ValueError("its arrays do not fit together")
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Make one with gpucurve train.") from error
    return model
