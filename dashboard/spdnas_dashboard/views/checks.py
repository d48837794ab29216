"""A run's Checks tab: what may make its score mean less than it seems to."""

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.parts import findings
from spdnas_dashboard.site import Site


def has_any(result: Json) -> bool:
    return any(map(result.get, ("confounds", "swaps", "suspects", "learning_curve")))


def show(site: Site, job: Json) -> None:
    result = site.api.result(job["id"])
    if confounds := result.get("confounds"):
        measure = wording.leading_measure(result["test"])
        spell = wording.decimals if measure == "r2" else wording.percent
        note = f"on the test samples, where the model has {spell(result['test'][measure])}."
        findings.show_confounds(confounds, wording.MEASURES[measure], note)
    findings.show_doubtful_labels(result)
    findings.show_learning_curve(result)
