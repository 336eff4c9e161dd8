"""A trained model's ROC curves and calibration curves."""

from matplotlib.figure import Figure

from gpucurve.report.evaluation_summary import EvaluationSummary
from gpucurve.report.figures.style import WIDTH, add_legend, styled


def draw_evaluation(summary: EvaluationSummary) -> Figure:
    height = 3.4 + 0.25 * -(-len(summary.curves) // 4)
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    (roc, calibration), legend = figure.subplots(1, 2), {}
    for (name, own), colour, marker in styled(summary.curves.items()):
        [legend[f"class {name}"]] = roc.plot(own.false_positive_rate, own.sensitivity, color=colour)
        calibration.plot(own.predicted, own.observed, color=colour, marker=marker, markersize=4)
    roc.set(title="ROC curve", xlabel="1 - specificity", ylabel="Sensitivity")
    calibration.set(title="Calibration", xlabel="Predicted probability", ylabel="Observed share")
    for ax in (roc, calibration):
        ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
        ax.set_aspect("equal")
        ax.spines[["top", "right"]].set_visible(False)
    add_legend(figure, legend, loc="outside lower center", ncols=4)
    return figure
