"""The findings of a fit. Those of a plain one are the report's own."""

from eckart.present.explore.fit import Fitted
from eckart.present.language import Wording
from eckart.present.report.findings import DESCRIBED, findings, meaning
from eckart.present.report.subject import Choices, Subject


def sentences(fitted: Fitted, lang: str) -> list[str]:
    subject = Subject(
        analysis=fitted.analysis, choices=Choices(lang), for_workbook=False, for_paper=False
    )
    say, components, result = Wording(lang), fitted.components, fitted.result
    count = min(len(components.names), DESCRIBED)
    meanings = [meaning(subject, components, j) for j in range(count)]
    if fitted.settings.method == "pca":
        advice = "Outliers can bend the components: select them, and leave them out to see."
        return [*filter(None, findings(subject, advice))]
    if fitted.settings.method == "robust":
        phrase = (
            "Robust components: {k:,}. They hold {share:.1%} of the variance of the regular rows. "
            "Outliers, past either limit: {count:,}."
        )
        count = result.outliers.sum()
    elif fitted.settings.method == "sparse":
        phrase = (
            "Sparse components: {k:,}. They hold {share:.1%} of the variance, and use {count:,} of "
            "the variables."
        )
        count = result.components.any(axis=0).sum()
    else:
        phrase = "Kernel components: {k:,}. They hold {share:.1%} of the variance in feature space."
    opening = say(phrase, k=result.k, share=result.explained.sum(), count=count)
    return [opening, *meanings, *map(say.sentence, result.remarks)]
