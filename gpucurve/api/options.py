"""The groups of options that each public function takes, as keywords and as flags."""

from collections.abc import Callable
from dataclasses import dataclass

from gpucurve.classifiers.options import ClassifiersToStudy, ClassifierToTrain
from gpucurve.curves.question import MAX_PATIENTS, Question
from gpucurve.features.options import ImageOptions, NewImageOptions, PoolingOptions
from gpucurve.io.manifest.options import DraftOptions
from gpucurve.io.store.options import OutputOptions
from gpucurve.io.tables.options import (
    FeatureColumns,
    GivenSites,
    PatientColumn,
    RoleOptions,
    TextEncoding,
    TreeColumns,
)
from gpucurve.metrics import METRICS
from gpucurve.models.tree_options import TreeOptions
from gpucurve.options.checks import high_probability
from gpucurve.options.fields import Options, option
from gpucurve.parallel.options import ClusterOptions, EngineOptions, LocalOptions
from gpucurve.sampling.settings import SeedOption, Settings, TrainingOptions


@dataclass(frozen=True, kw_only=True)
class Announcing(Options):
    announce: Callable[[str], None] | None = option(
        None,
        "A function, such as print, to call before training with a text on the data and the time "
        "to expect.",
        has_flag=False,
    )


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Options):
    title = "pilots"

    pilot: int = option(None, "The number of patients in each pilot.", metavar="N", least=6)
    pilots: int = option(5, "How many pilots to draw.", metavar="N", most=1000)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    title = "question"

    at: int | None = option(
        None,
        "The number of training patients to forecast for. The default is the first study's.",
        metavar="N",
        most=MAX_PATIENTS,
    )
    metric: str | None = option(
        None, "The metric to compare in. The default is the first study's.", choices=METRICS
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    title = "evaluation"

    confidence: float = option(
        0.9, "The confidence level of the intervals.", metavar="P", check=high_probability
    )
    new_patients: bool = option(
        False,
        "State that no patient was in the training set, although some IDs or a few rows match.",
    )


INPUT = (RoleOptions, GivenSites, FeatureColumns, PoolingOptions, ImageOptions)
RUN = (OutputOptions, Question, ClassifiersToStudy, Settings, *INPUT, EngineOptions, Announcing)
VERIFY = (VerifyOptions, *RUN)
COMPARE = (OutputOptions, CompareOptions)
TRAIN = (OutputOptions, ClassifierToTrain, TrainingOptions, *INPUT, LocalOptions)
EVALUATE = (
    OutputOptions, EvaluateOptions, RoleOptions, GivenSites, FeatureColumns, NewImageOptions,
    SeedOption, LocalOptions,
)  # fmt: skip
EXTRACT = (OutputOptions, RoleOptions, PoolingOptions, ImageOptions, SeedOption, ClusterOptions)
EMBED = (OutputOptions, *INPUT, SeedOption, LocalOptions)
PROBABILITY_MAP = (NewImageOptions, TextEncoding, LocalOptions)
SCORE_TABLE = (NewImageOptions, PatientColumn, LocalOptions)
PREDICT = (OutputOptions, *SCORE_TABLE)
FIT_TREE = (TreeColumns, TreeOptions)
DRAFT_MANIFEST = (DraftOptions,)
