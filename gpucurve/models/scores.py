"""The table of a model's scores, with a line for each case, patient or row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpucurve.data.dataset import Dataset
from gpucurve.features.origin import Origin
from gpucurve.features.pooling import pooled, unpooled_names
from gpucurve.io.tables.identifiers import ID_KINDS, find_identifiers
from gpucurve.io.tables.named_features import named_features
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.patients import find_patients
from gpucurve.io.tables.reading import Table
from gpucurve.io.tables.ready_made import with_cases
from gpucurve.models.independence import check_measured_alike
from gpucurve.models.model import Model
from gpucurve.models.new_cases import Measured
from gpucurve.models.training_range import FAR_OUTSIDE

NOT_MEASURED = "nothing could be measured"


def scores_of_cohort(model: Model, cohort: Dataset, engine: str) -> pd.DataFrame:
    """Score a cohort's rows, which are first pooled if the model's were."""
    check_measured_alike(model, cohort)
    recipe = Origin.of(model.settings).recipe
    dataset = pooled(cohort, recipe.per) if recipe.is_pooled else cohort
    ids = {}
    if dataset.case_index is not None:
        ids["case"] = np.array(dataset.case_names, object)[np.asarray(dataset.case_index)]
    ids["patient"] = dataset.patients
    if dataset.coordinates is not None:
        ids |= zip("xyz", np.asarray(dataset.coordinates).T[::-1], strict=False)
    scores = _scored(model, pd.DataFrame(ids), dataset, engine)
    if (usual := model.usual_images) and "case" in ids:
        unlike = [name for name, own in dataset.appearances.items() if usual.excludes(own)]
        scores.loc[scores["case"].isin(unlike), "remark"] = FAR_OUTSIDE
    return scores


def scores_of_cases(model: Model, measured: Measured, engine: str) -> pd.DataFrame:
    """Score new cases, in the manifest's order. One that gave no row has a line without a score."""
    scores = scores_of_cohort(model, measured.dataset, engine)
    listed = pd.DataFrame(
        [{"case": it.name, "patient": it.patient} for it in measured.manifest.cases]
    )
    listed = listed[[name for name in listed if name in scores]].drop_duplicates()
    return listed.merge(scores, how="left").fillna({"remark": NOT_MEASURED})


def scores_of_table(model: Model, table: Table, roles: RoleOptions, engine: str) -> pd.DataFrame:
    """Score the rows of a feature table, or its cases or patients if the model classifies those."""
    names, kinds = model.feature_names, find_identifiers(table, table.columns)
    is_to_pool = Origin.of(model.settings).recipe.is_pooled and not table.find(names[0])
    if not is_to_pool:
        ids = {name: table.column(name) for name, kind in kinds.items() if kind in ID_KINDS}
        lines = pd.DataFrame({"line": table.lines} | ids)
        return _scored(model, lines, named_features(table, names), engine)

    names = tuple(unpooled_names(names))
    others = {name: kinds.get(name) for name in table.columns if name not in names}
    patients = find_patients(table, roles, others).ids
    rows = Dataset(
        features=named_features(table, names),
        feature_names=names,
        labels=np.zeros(len(table), int),
        class_names=("unlabelled",),
        patient_index=patients.codes,
        patient_names=patients.names,
        weights=np.ones(len(table)),
    )
    settings = {"covariates": model.settings.get("covariates", [])}
    return scores_of_cohort(model, replace(with_cases(rows, table), settings=settings), engine)


def _scored(model: Model, ids: pd.DataFrame, X: Dataset | np.ndarray, engine: str) -> pd.DataFrame:
    rows, known = model.rows_of(X), model.training_range
    scored = model.score(rows, engine=engine)
    # The range of a model that draws maps is that of whole images, and not of their rows.
    is_far = known.excludes(rows) if known and not Origin.of(model.settings).is_on_a_grid else False
    columns = (f"probability_{name}" for name in model.class_names)
    return ids.assign(
        predicted=np.array(model.class_names)[scored.classes],
        **dict(zip(columns, scored.probabilities, strict=True)),
        remark=np.where(np.broadcast_to(is_far, len(rows)), FAR_OUTSIDE, ""),
    )
