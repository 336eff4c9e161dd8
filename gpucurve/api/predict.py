"""`gpucurve.predict` and `gpucurve.probability_map`: apply a model to new images."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from gpucurve.api.inputs import is_cohort_file
from gpucurve.api.options import PREDICT, PROBABILITY_MAP
from gpucurve.api.progress import with_stages
from gpucurve.api.score_table import File, Source, as_list, loaded, score_table
from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, UnfamiliarInputWarning, listing
from gpucurve.features.case.each_case import ParallelMap, Work, run_all
from gpucurve.features.case.survey import Survey
from gpucurve.features.case.thumbnail import class_colours
from gpucurve.features.dense.grid import resolution_of
from gpucurve.features.options import NewImageOptions
from gpucurve.features.origin import Origin
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.case import Case
from gpucurve.io.images.formats.in_memory import is_in_memory, raster_of
from gpucurve.io.images.map_files import ProbabilityMap, map_names, stem_of_map, write_map
from gpucurve.io.images.scan import Scan
from gpucurve.io.manifest.problems import Problems
from gpucurve.io.manifest.reading import read_manifest
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.io.store.destinations import claim_files
from gpucurve.io.store.options import OutputOptions, as_path
from gpucurve.io.tables.options import NO_COLUMN, RoleOptions, TextEncoding
from gpucurve.io.tables.reading import is_named_like_a_table, read_table
from gpucurve.io.tables.sources import table_of_dataframe
from gpucurve.models.compatibility import as_model_cases
from gpucurve.models.maps import Mapper
from gpucurve.models.model import Model
from gpucurve.models.training_range import FAR_OUTSIDE
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import Runtime, start
from gpucurve.report.figures.overlay import save_overlay

IMAGE_SUFFIX = re.compile(r"(\.ome|\.nii)?\.[A-Za-z]\w{1,6}$", re.IGNORECASE)
SCORES_FILE = "scores.csv"
MOST_NAMED = 100


@takes(*PREDICT)
def predict(
    model: Model | File, images: Source | Iterable[Source], output: File, **options: Any
) -> dict[str, list[Path]]:
    """Write a probability map of each image in its own geometry, and a picture of that map.

    A model of whole cases or patients, or of a table, writes ``scores.csv`` instead, and so does
    any model that is given a cohort. `gpucurve.score_table` describes that file.

    Parameters
    ----------
    model : Model or path
    images : path, DataFrame or Dataset, or a list of them
        Images, DICOM folders, manifests, feature tables or cohorts. They need no labels.
    output : path
        The folder to write to.

    Returns
    -------
    dict
        The files of each case: its maps, then any outlines, and last the picture. A table of
        scores is under the key ``scores``.

    Raises
    ------
    InputError
        If any image does not suit the model. No map has been written by then.

    Warns
    -----
    UnfamiliarInputWarning
        If the features of any input lie far outside those of the training cohort.

    Examples
    --------
    >>> predict("model.h5", ["a.nii.gz", "b.nii.gz"], "maps")  # doctest: +SKIP
    """
    given, folder = Keywords(options, PREDICT), as_path("output", output)
    model, sources, overwrite = loaded(model), as_list(images), given.read(OutputOptions).overwrite
    if not Origin.of(model.settings).is_on_a_grid or any(map(_is_cohort, sources)):
        _claim_outputs(folder, [SCORES_FILE], sources, overwrite)
        options.pop("overwrite", None)
        scores = score_table(model, sources, **options)
        write_csv(folder / SCORES_FILE, scores, scores.itertuples(index=False))
        if n_far := int((scores.remark == FAR_OUTSIDE).sum()):
            _warn(f"{n_far:,} of the {len(scores):,} lines of {SCORES_FILE}", "scores")
        return {"scores": [folder / SCORES_FILE]}

    where = with_stages(given.read(LocalOptions))
    mapper = Mapper(model, given.read(NewImageOptions), where.engine, scratch=folder)
    cases = _list_cases(sources, mapper.recipe, given)
    stems, n_classes = _file_stems(cases), len(mapper.model.class_names)

    is_far = [False] * len(cases)

    def plan(index: int, scan: Scan, _: ParallelMap) -> tuple[Survey, list[str]]:
        names = [*map_names(stems[index], scan.first, n_classes), f"{stems[index]}_overlay.png"]
        return mapper.survey(cases[index], scan), names

    def draw(index: int, scan: Scan, parallel_map: ParallelMap) -> list[Path]:
        survey, names = plans[index]
        result, paths = mapper.map(survey, scan, parallel_map), [folder / name for name in names]
        is_far[index] = result.is_far_from_training
        for name in stale[index]:
            (folder / name).unlink(missing_ok=True)
        write_map(result, paths[:-1], class_colours(n_classes))
        save_overlay(result, mapper.recipe.stained, parallel_map, paths[-1])
        return paths

    with start(where) as runtime:
        problems = Problems()
        plans = run_all(runtime.workers, cases, plan, problems)
        problems.raise_if_any()
        mapper.choose_target([survey for survey, _ in plans], runtime.workers.n_threads)
        stale = _stale_maps(folder, stems, [own for _, own in plans])
        names = [name for own in (*(own for _, own in plans), *stale) for name in own]
        inputs = [it for case in cases for it in (*case.images.values(), case.roi)]
        _claim_outputs(folder, names, inputs, overwrite)
        written = dict(zip(stems, _map_all(runtime, cases, mapper.recipe, draw), strict=True))
    if any(is_far):
        _warn(listing(compress(stems, is_far), MOST_NAMED), "maps")
    return written


@takes(*PROBABILITY_MAP)
def probability_map(model: Model | File, image: Any, **options: Any) -> ProbabilityMap:
    """Return the map of one image, and write no file.

    Parameters
    ----------
    model : Model or path
    image : path, array or SimpleITK.Image
        A path is that of an image, a DICOM folder, or a manifest with one case. An array has the
        axes (rows, columns) or (slices, rows, columns), and then any channels. For a model of
        several sequences, give a mapping from their names to arrays or SimpleITK images.

    Examples
    --------
    >>> import pathlib, tempfile, numpy as np, PIL.Image, gpucurve
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder, mask = pathlib.Path(name), np.indices((20, 30))[1] < 10
    ...     PIL.Image.fromarray(mask).save(folder / "mask.png")
    ...     for case in range(7):
    ...         image = np.random.default_rng(case).integers(90, 130, mask.shape) + 60 * mask
    ...         PIL.Image.fromarray(image.astype(np.uint8)).save(folder / f"{case}.png")
    ...     lines = ["image,mask", *(f"{case}.png,mask.png" for case in range(6))]
    ...     _ = (folder / "cases.csv").write_text("\\n".join(lines))
    ...     model = gpucurve.train(folder / "cases.csv", classifier="knn", features="intensity")
    ...     found = probability_map(model, folder / "6.png")
    >>> found.probabilities.shape, bool((found.classes[0] == mask).all())
    ((1, 1, 20, 30), True)
    """
    given = Keywords(options, PROBABILITY_MAP)
    where = with_stages(given.read(LocalOptions))
    mapper = Mapper(loaded(model), given.read(NewImageOptions), where.engine, scratch=None)
    if is_in_memory(image) or isinstance(image, Mapping):
        case = _case_in_memory(image, Origin.of(mapper.model.settings))
        cases = as_model_cases([case], mapper.recipe, given.read(NewImageOptions))
    else:
        cases = _list_cases(as_list(image), mapper.recipe, given)
    if len(cases) != 1:
        raise InputError(f"{image} lists {len(cases):,} cases. Give one, or use gpucurve.predict.")

    def draw(index: int, scan: Scan, parallel_map: ParallelMap) -> ProbabilityMap:
        survey = mapper.survey(cases[index], scan)
        mapper.choose_target([survey], runtime.workers.n_threads)
        return mapper.map(survey, scan, parallel_map)

    with start(where) as runtime:
        (found,) = _map_all(runtime, cases, mapper.recipe, draw)
    if found.is_far_from_training:
        _warn("the image", "map")
    return found


def _warn(subject: str, results: str) -> None:
    warnings.warn(
        f"The features of {subject} lie far outside those of the training cohort, so the {results} "
        "may mean nothing. Check the sequences or the stain, and the resolution.",
        UnfamiliarInputWarning,
        stacklevel=3,
    )


def _is_cohort(source: Any) -> bool:
    return isinstance(source, Dataset) or (isinstance(source, Path) and is_cohort_file(source))


def _list_cases(sources: list[Any], recipe: Recipe, given: Keywords) -> list[Case]:
    """Make a case of each image, and of each row of each manifest."""
    options, encoding = given.read(NewImageOptions), given.read(TextEncoding).encoding
    cases: list[Case] = []
    for path in sources:
        if not isinstance(path, Path) or is_named_like_a_table(path):
            is_file = isinstance(path, Path)
            table = read_table(path, encoding) if is_file else table_of_dataframe(path)
            roles = RoleOptions(patient=NO_COLUMN, site=NO_COLUMN)
            manifest = read_manifest(table, roles, labelled=False, with_masks=False)
            Problems(manifest.path, manifest.problems).raise_if_any()
            cases += manifest.cases
        else:
            name = path.name or path.resolve().name
            cases.append(
                Case(name=name, patient=name, images={"image": path}, place=f"Case {name!r}")
            )
    return as_model_cases(cases, recipe, options)


def _case_in_memory(image: Any, origin: Origin) -> Case:
    channels, rasters = origin.recipe.channels, {}
    for name, own in (image if isinstance(image, Mapping) else {"image": image}).items():
        n_channels = len(channels.get(name) or next(iter(channels.values())))
        rasters[name] = raster_of(own, f"the sequence {name!r}", n_channels, origin.n_axes)
        if origin.recipe.step_mm and rasters[name].affine is None:
            raise InputError(
                "The model measures scans in millimetres, and an array has no spacing. Give a "
                "SimpleITK image, with its spacing set."
            )
    return Case(
        name="image",
        patient="image",
        images={name: raster.path for name, raster in rasters.items()},
        in_memory={raster.path: raster for raster in rasters.values()},
        place="The image",
    )


def _file_stems(cases: Sequence[Case]) -> list[str]:
    """Give each case a safe file name of its own. If names repeat, add the folder or a number."""

    def safe(text: str) -> str:
        return re.sub(r"[^\w.-]+", "_", IMAGE_SUFFIX.sub("", text))[-60:].strip("._-") or "case"

    with_folders = (f"{case.first_image.absolute().parent.name}_{case.name}" for case in cases)
    for names in ((case.name for case in cases), with_folders):
        stems = [*map(safe, names)]
        if len({stem.casefold() for stem in stems}) == len(stems):
            return stems
    return [f"{number}_{stem}" for number, stem in enumerate(stems, start=1)]


def _stale_maps(
    folder: Path, stems: Sequence[str], planned: Sequence[list[str]]
) -> list[list[str]]:
    """Return, for each case, the maps of another model that would be left beside its new ones."""
    present = defaultdict(list)
    for path in folder.iterdir() if folder.is_dir() else ():
        present[stem_of_map(path.name)].append(path.name)
    return [sorted({*present[stem]} - {*own}) for stem, own in zip(stems, planned, strict=True)]


def _claim_outputs(
    folder: Path, names: Sequence[str], sources: Sequence[Any], overwrite: bool
) -> None:
    inputs = {it.resolve() for it in sources if isinstance(it, Path)}
    if both := [name for name in names if (folder / name).resolve() in inputs]:
        raise InputError(
            f"{folder / both[0]} is an input, and would be replaced. Choose another folder."
        )
    claim_files(folder, names, overwrite)


def _map_all[Result](
    runtime: Runtime, cases: Sequence[Case], recipe: Recipe, draw: Work[Result]
) -> list[Result]:
    """Call `draw` on every case at the model's resolution, and raise all their problems at once."""

    def report(n_done: int) -> None:
        runtime.progress("Mapping", n_done, len(cases))

    problems = Problems()
    results = run_all(runtime.workers, cases, draw, problems, resolution_of(recipe), report)
    problems.raise_if_any()
    return results
