"""From a model and images to probability maps: the one entry for Python and the command line."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, TypeVar

from gpucurve.errors import InputError
from gpucurve.features.appearance import Map
from gpucurve.features.each_case import each_case
from gpucurve.features.gpu_check import measures_agree
from gpucurve.features.sketch import class_colours
from gpucurve.features.survey import Findings, survey
from gpucurve.io.images.map_files import ProbabilityMap, map_names, write_map
from gpucurve.io.images.scan import Scan
from gpucurve.io.manifest.reading import Case, read_manifest
from gpucurve.io.store.destinations import claim_files
from gpucurve.io.tables.reading import read_table
from gpucurve.models.maps import Mapper
from gpucurve.models.model import Model, load_model
from gpucurve.models.suitability import as_trained, check_suits
from gpucurve.parallel.devices import target_for
from gpucurve.parallel.executors import Workers
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.report.figures.overlay import save_overlay

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
IMAGE_SUFFIX = re.compile(r"(\.ome|\.nii)?\.[A-Za-z]\w{1,6}$", re.IGNORECASE)
MOST_PROBLEMS = 20

File: TypeAlias = str | os.PathLike[str]
Result = TypeVar("Result")


def predict(
    model: Model | File,
    images: File | Iterable[File],
    output: File,
    *,
    microns_per_pixel: float | None = None,
    overwrite: bool = False,
    engine: str = "auto",
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, list[Path]]:
    """Write a probability map of each image in its own geometry, with a picture of it.

    Parameters
    ----------
    model : Model or path
    images : path, or a list of them
        Images, DICOM folders, or manifests, which need no masks or labels here.
    output : path
        The folder to write to.
    microns_per_pixel : float, optional
        The images' own resolution, where their files do not state it.
    overwrite : bool
        Replace earlier maps of the same names.
    engine : {"auto", "cpu", "cuda"}
    workers : int, optional
        Threads; by default, every usable core.
    progress : function, optional
        Called with the cases done and the cases in all.

    Returns
    -------
    dict
        The files of each case: its maps, any outlines, and last the picture.

    Raises
    ------
    InputError
        If any image does not suit the model, before a map is written.

    Examples
    --------
    >>> predict("model.h5", ["a.nii.gz", "b.nii.gz"], "maps")  # doctest: +SKIP
    """
    folder = Path(output)
    mapper = _mapper(model, engine, folder)
    cases, recipe = _cases(images, mapper.model, microns_per_pixel), mapper.recipe
    stems, n_classes = _stems(cases), len(mapper.model.class_names)

    def plan(at: int, scan: Scan, _: Map) -> tuple[Findings, list[str]]:
        names = map_names(stems[at], scan.first, n_classes)
        return _surveyed(cases[at], scan, mapper), [*names, f"{stems[at]}_overlay.png"]

    def draw(at: int, scan: Scan, each: Map) -> list[Path]:
        found, paths = mapper.map(plans[at][0], scan, each), [folder / it for it in plans[at][1]]
        write_map(found, paths[:-1], class_colours(n_classes))
        save_overlay(found, recipe.is_stained, each, paths[-1])
        return paths

    with start(LocalOptions(workers=workers)) as runtime:
        team = runtime.workers
        plans = _all(team, cases, None, plan)
        _claim(folder, [name for _, names in plans for name in names], cases, overwrite)
        written = _all(team, cases, recipe.microns_per_pixel, draw, progress)
    return dict(zip(stems, written, strict=True))


def probability_map(
    model: Model | File,
    image: File,
    *,
    microns_per_pixel: float | None = None,
    engine: str = "auto",
    workers: int | None = None,
) -> ProbabilityMap:
    """Return the map of one image, or of a manifest's only case, and write nothing.

    The parameters are those of `predict`.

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
    mapper = _mapper(model, engine, None)
    cases = _cases(image, mapper.model, microns_per_pixel)
    if len(cases) != 1:
        raise InputError(f"{image} lists {len(cases):,} cases. Give one, or use gpucurve.predict.")

    def draw(_: int, scan: Scan, each: Map) -> ProbabilityMap:
        return mapper.map(_surveyed(cases[0], scan, mapper), scan, each)

    with start(LocalOptions(workers=workers)) as runtime:
        team = runtime.workers
        return _all(team, cases, mapper.recipe.microns_per_pixel, draw)[0]


def _mapper(given: Model | File, engine: str, scratch: Path | None) -> Mapper:
    model = given if isinstance(given, Model) else load_model(Path(given))
    target = target_for(engine, lambda it: measures_agree(it) and model.agrees_on(it))
    return Mapper(model, target, scratch)


def _cases(images: File | Iterable[File], model: Model, microns: float | None) -> list[Case]:
    if microns is not None and not 0 < microns < float("inf"):
        raise InputError(f"microns_per_pixel must be a number above 0, not {microns!r}.")
    cases: list[Case] = []
    for path in map(Path, [images] if isinstance(images, str | os.PathLike) else images):
        if not path.exists():
            raise InputError(f"There is no {path}. Give images, or a manifest of them.")
        if path.suffix.lower() in TABLES:
            manifest = read_manifest(read_table(path), patient="none", labelled=False)
            _refuse(manifest.problems)
            cases += manifest.cases
        else:
            name = path.name or path.resolve().name
            cases.append(
                Case(name=name, patient=name, images={"image": path}, place=f"Case {name!r}")
            )
    if not cases:
        raise InputError("No image was given. Give images, or a manifest of them.")
    stated = (replace(it, microns_per_pixel=it.microns_per_pixel or microns) for it in cases)
    return [as_trained(case, model) for case in stated]


def _stems(cases: Sequence[Case]) -> list[str]:
    """Make a different, plain file name of each case's name, or where names repeat, of its path."""

    def plain(text: str) -> str:
        return re.sub(r"[^\w.-]+", "_", IMAGE_SUFFIX.sub("", text))[-60:].strip("._-") or "case"

    stems = [plain(case.name) for case in cases]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    folders = (next(iter(case.images.values())).absolute().parent.name for case in cases)
    stems = [plain(f"{folder}_{case.name}") for folder, case in zip(folders, cases, strict=True)]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    return [f"{number}_{stem}" for number, stem in enumerate(stems, start=1)]


def _surveyed(case: Case, scan: Scan, mapper: Mapper) -> Findings:
    found = survey(case, scan)
    check_suits(found, mapper.recipe, mapper.model)
    return found


def _claim(folder: Path, names: Sequence[str], cases: Sequence[Case], overwrite: bool) -> None:
    inputs = {it.resolve() for case in cases for it in (*case.images.values(), case.roi) if it}
    if both := [name for name in names if (folder / name).resolve() in inputs]:
        raise InputError(
            f"{folder / both[0]} is an input, and would be replaced. Choose another folder."
        )
    claim_files(folder, names, overwrite)


def _all(
    team: Workers,
    cases: Sequence[Case],
    microns_per_pixel: float | None,
    work: Callable[[int, Scan, Map], Result],
    progress: Callable[[int, int], None] | None = None,
) -> list[Result]:
    """Return every case's result, or raise with every case's problem."""
    results, problems = [], []
    outcomes = each_case(team, dict(enumerate(cases)), microns_per_pixel, work)
    for done, outcome in enumerate(outcomes, start=1):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            results.append(outcome)
        if progress:
            progress(done, len(cases))
    _refuse(problems)
    return results


def _refuse(problems: Sequence[str]) -> None:
    if problems:
        n_more = len(problems) - MOST_PROBLEMS
        raise InputError(
            "\n".join([*problems[:MOST_PROBLEMS], *[f"And {n_more:,} more."] * (n_more > 0)])
        )
