"""A paragraph on what was done, for a paper or a grant."""

from gpucurve.report.headline import Summary, metric_name

CITATION = (
    "Basavanhally A, Doyle S, Madabhushi A. Predicting classifier performance with a small "
    "training set: applications to computer-aided diagnosis and prognosis. IEEE ISBI 2010. "
    "doi:10.1109/ISBI.2010.5490373"
)
DEFINITIONS = {
    "svm-linear": "linear support vector machine",
    "svm-rbf": "support vector machine with a Gaussian kernel",
    "knn": "k nearest neighbours",
    "c45": "C4.5 decision tree",
    "tree": "unpruned decision tree",
    "forest": "random forest",
}


def methods(summary: Summary) -> str:
    versions = dict(summary["versions"])
    own_version = versions.pop("gpucurve")
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    classifiers = [_classifier(name, own) for name, own in summary["classifiers"].items()]
    weighted = ", with classes weighted equally" * (summary["metric"] == "balanced_error")
    sentences = [
        f"Learning curves were estimated with gpucurve {own_version} ({libraries}; "
        f"{summary['engine']} engine; random seed {summary['seed']}), which builds on the method "
        "of Basavanhally et al. [1].",
        f"The pilot had {summary['n_patients']:,} patients and {len(summary['classes'])} classes.",
        _features(summary),
        f"We trained {_and(classifiers)}{weighted}.",
        _subsets(summary),
        "No patient was in both a training and a test set, and features were imputed and "
        "standardised from each training set alone.",
        _test(summary),
        _forecast(summary),
        f"[1] {CITATION}",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _classifier(name: str, own: Summary) -> str:
    if own["kind"] not in DEFINITIONS:
        return name
    settings = (
        f"{key} = {'scale' if it is None else f'{it:g}'}" for key, it in own["settings"].items()
    )
    return f"{name} ({', '.join([DEFINITIONS[own['kind']], *settings])})"


def _features(summary: Summary) -> str:
    source, n_features = summary["source"], f"{summary['n_features']:,} features"
    match source.get("unit"):
        case "pixel":
            row = "Each pixel"
        case "region":
            row = "Each region of {0} x {0} pixels".format(source["region_size"])
        case "nuclei":
            return f"Each case was described by {n_features} of the arrangement of its nuclei."
        case _:
            return f"Each of {summary['n_rows']:,} samples was described by {n_features}."
    if microns := source.get("microns_per_pixel"):
        row += f", at {microns:.3g} microns a pixel,"
    left_out = {"air": ", leaving out air", "glass": ", leaving out glass"}.get(
        source.get("background"), ""
    )
    left_out = ", within a region of interest" if source.get("roi") else left_out
    return f"{row} was described by {n_features}{left_out}."


def _subsets(summary: Summary) -> str:
    sizes = _and([f"{size:,}" for size in summary["sizes"]])
    rows = f", with up to {summary['rows_per_patient']:,} rows from each"
    tested = "a held-out quarter of" if summary["protocol"] == "paper" else "all the other"
    return (
        f"For training sets of {sizes} patients{rows * (summary['mean_rows_per_patient'] > 1)}, we "
        f"drew {summary['repeats']:,} random subsets each, and measured the {metric_name(summary)} "
        f"on {tested} {'the ' * (summary['protocol'] == 'paper')}patients."
    )


def _test(summary: Summary) -> str:
    if summary["signal"] is None:
        return ""
    if summary["protocol"] == "paper":
        return (
            f"Each subset was also trained under {summary['permutations']:,} random labellings, "
            "and a size was used only if it beat them at p < 0.05."
        )
    return (
        f"Signal was tested by repeating the study under {summary['permutations']:,} random "
        f"labellings that kept each patient's rows together (p = {summary['p_value']:.2g})."
    )


def _forecast(summary: Summary) -> str:
    law = "an inverse power law, a·n^(-alpha) + b,"
    if summary["best"] is None:
        return "No classifier had the three significant sizes that a curve needs."
    fit = (
        "by least squares"
        if summary["protocol"] == "paper"
        else "with a prior learned from other data sets"
    )
    return (
        f"The error at {summary['at']:,} patients was forecast from {law} fitted {fit}; its 90% "
        "interval was calibrated on forecasts for held-out data sets."
    )
