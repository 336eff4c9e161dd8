"""The groups of options that each public function takes, as keywords and as flags."""

from collections.abc import Callable
from dataclasses import dataclass

from gpucurve.classifiers.options import ClassifiersToStudy, ClassifierToTrain
from gpucurve.curves.question import Question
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
from gpucurve.models.tree_options import TreeOptions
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


INPUT = (RoleOptions, GivenSites, FeatureColumns, PoolingOptions, ImageOptions)
RUN = (OutputOptions, Question, ClassifiersToStudy, Settings, *INPUT, EngineOptions, Announcing)
VERIFY = (VerifyOptions, *RUN)
TRAIN = (OutputOptions, ClassifierToTrain, TrainingOptions, *INPUT, LocalOptions)
EXTRACT = (OutputOptions, RoleOptions, PoolingOptions, ImageOptions, SeedOption, ClusterOptions)
EMBED = (OutputOptions, *INPUT, SeedOption, LocalOptions)
PROBABILITY_MAP = (NewImageOptions, TextEncoding, LocalOptions)
SCORE_TABLE = (NewImageOptions, PatientColumn, LocalOptions)
PREDICT = (OutputOptions, *SCORE_TABLE)
FIT_TREE = (TreeColumns, TreeOptions)
DRAFT_MANIFEST = (DraftOptions,)
