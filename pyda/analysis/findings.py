"""An analysis in plain words and small tables, for the terminal and the page alike."""

from collections import Counter

import numpy as np
import pandas as pd

from pyda.analysis.preparation import plain_name
from pyda.analysis.result import Analysis
from pyda.errors import counted, listing
from pyda.rbase.format import label_text

_TITLES = {
    "lda": "linear discriminant analysis (LDA)",
    "qda": "quadratic discriminant analysis (QDA)",
    "rda": "regularised discriminant analysis (RDA)",
}
_Z = 1.959964


def percent(share: float) -> str:
    """To a tenth of a point, but never 0% or 100% for a share that is neither."""
    nearest = min(share, 1 - share)
    decimals = 1 if nearest < 1e-12 else max(1, int(np.ceil(-np.log10(100 * nearest))))
    return f"{share:.{decimals}%}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def model_title(analysis: Analysis) -> str:
    choice = analysis.choice
    return "robust " * choice.name.startswith("robust") + _TITLES[choice.model]


def error_interval(analysis: Analysis) -> tuple[float, float]:
    """Wilson's 95% interval. It takes the rows for independent trials, so in folds it is rough."""
    n, errors = analysis.error.n, analysis.error.errors
    center, spread = errors + _Z**2 / 2, _Z * np.sqrt(errors * (n - errors) / n + _Z**2 / 4)
    return max(0.0, (center - spread) / (n + _Z**2)), min(1.0, (center + spread) / (n + _Z**2))


def guessing(analysis: Analysis) -> tuple[str, float]:
    """The commonest class among the scored rows, and the error of always answering that."""
    sizes = analysis.error.by_class["n"]
    return label_text(sizes.idxmax()), float(1 - sizes.max() / sizes.sum())


def estimate_name(analysis: Analysis) -> str:
    if analysis.request.test:
        return f"the test file '{analysis.request.test.name}'"
    kind = "leave-one-out" if analysis.folds == "loo" else f"{analysis.folds}-fold"
    return f"{kind} cross-validation"


def headline(analysis: Analysis) -> str:
    return (
        f"{sentence(model_title(analysis))} puts {percent(analysis.error.accuracy)} of unseen rows "
        "in the right group."
    )


def _commonest_mistake(analysis: Analysis) -> str:
    labels, cells = analysis.error.labels, analysis.error.tally.cells[:, :-1].copy()
    np.fill_diagonal(cells, 0)
    truth, taken = np.unravel_index(cells.argmax(), cells.shape)
    is_alone = np.count_nonzero(cells == cells.max()) == 1
    which = "The commonest mistake" if is_alone else "One of the commonest mistakes"
    return (
        f"{which} is to take '{label_text(labels[truth])}' for '{label_text(labels[taken])}' "
        f"({counted(cells.max(), 'row')})."
    )


def conclusion(analysis: Analysis) -> list[str]:
    """What follows the headline."""
    error, (low, high) = analysis.error, error_interval(analysis)
    commonest, baseline = guessing(analysis)
    lines = [
        f"{'On' if analysis.request.test else 'In'} {estimate_name(analysis)} it gets "
        f"{error.errors:,} of {counted(error.n, 'row')} "
        f"wrong: an error of {percent(error.error)} (likely between {percent(low)} and "
        f"{percent(high)}).",
        f"Always answering '{commonest}' would get {percent(baseline)} wrong"
        + (", so the model is not clearly better than that." if high >= baseline else "."),
    ]
    if error.errors:
        lines.append(_commonest_mistake(analysis))
    rates = error.by_class["error"].to_numpy()[: len(analysis.fit.classes)]
    if missed := [analysis.fit.classes[k] for k in np.flatnonzero(rates == 1)]:
        lines.append(f"It never recognises {listing(map(label_text, missed))}.")
    if analysis.request.prior is not None and not np.isnan(rates).any():
        weighted = float(analysis.fit.class_prior @ rates)
        if percent(weighted) != percent(error.error):
            lines.append(
                f"With groups as common as the prior says, the error is {percent(weighted)}."
            )
    return lines


def data_line(analysis: Analysis) -> str:
    fit = analysis.fit
    predictors = list(map(plain_name, fit.design.terms))
    return (
        f"{counted(fit.N, 'row')} of '{analysis.dataset.path.name}' in {len(fit.classes):,} groups "
        f"of '{fit.design.response}', with {counted(len(predictors), 'predictor')}: "
        f"{listing(predictors)}."
    )


def choice_line(analysis: Analysis) -> str:
    advice, used = analysis.advice, analysis.choice.name
    if analysis.is_auto:
        return f"{sentence(used)} was chosen from the data, because:"
    advised = "robust " * advice.robust + advice.model.upper()
    verdict = "agree" if advised == used else f"would have chosen {advised}"
    return f"{used} was asked for. The checks {verdict}:"


def _sample_reasons(analysis: Analysis) -> list[str]:
    groups, reasons = analysis.checks.groups, list[str]()
    if not len(groups):
        return reasons
    if odd := groups.index[groups["shape"] == "not normal"].tolist():
        reasons.append(
            f"In the sample, {listing(odd)} {'is' if len(odd) == 1 else 'are'} clearly not normal, "
            "so trust the posteriors less than the classes."
        )
    else:
        reasons.append("In the sample, no group that was tested is far from normal.")
    if analysis.checks.robust:
        reasons.append("The sample has gross outliers. Correct them: this fit is not robust.")
    return reasons


def reasons(analysis: Analysis) -> list[str]:
    return [
        *analysis.advice.reasons,
        *(_sample_reasons(analysis) if analysis.trainer.large else ()),
    ]


def settings_line(analysis: Analysis) -> str | None:
    """What else fixes the model."""
    options = dict(analysis.choice.options)
    if "method" in options:
        return "The robust fit takes the groups for t distributions, so far rows count for less."
    if not options:
        return None
    how = "With so many rows they are not tuned" if analysis.trainer.large else "Both were tuned"
    return (
        f"Each group's own covariance counts for alpha = {options['alpha']:g}. The rest is the "
        f"pooled one (delta = {options['delta']:g}), shrunk towards the {options['target']}. {how}."
    )


def folds_line(analysis: Analysis) -> str | None:
    """How the error estimate accounts for what was chosen."""
    if not analysis.choices:
        return None
    if not analysis.is_auto:
        return None if analysis.trainer.large else "The tuning was repeated in each fold."
    tally = Counter(choice.name for choice in analysis.choices).most_common()
    counts = ", ".join(f"{name} in {count:,}" for name, count in tally)
    return f"The choice was made again in each fold ({counts}), so the error accounts for it."


def sample_line(analysis: Analysis) -> str | None:
    if not analysis.trainer.large:
        return None
    return (
        "The file was streamed, block by block. "
        * analysis.dataset.is_streamed
        + "The fit, its error and the comparison of covariances use every row. The checks of "
        f"normality and outliers, and the figures, use a random sample of {len(analysis.rows):,}."
    )


def notes(analysis: Analysis) -> list[str]:
    return [*map(sentence, analysis.notes), *filter(None, [sample_line(analysis)])]


def confusion(analysis: Analysis) -> pd.DataFrame:
    """The counts, with each true class's error rate."""
    table = pd.DataFrame(analysis.error.table).map("{:,}".format)
    rates = ["" if np.isnan(rate) else percent(rate) for rate in analysis.error.by_class["error"]]
    table.insert(table.shape[1], "wrong", rates, allow_duplicates=True)
    return table
