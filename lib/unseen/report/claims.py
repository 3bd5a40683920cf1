"""The two papers' claims, each with the verdict that this workspace's results give."""

from dataclasses import replace
from typing import Any

import pandas as pd

from unseen.report.findings import Finding, all_of
from unseen.report.headline import PUBLISHED, Results
from unseen.report.jericho import verdicts as story_verdicts
from unseen.report.jericho.results import Results as StoryResults
from unseen.report.minihack import verdicts
from unseen.report.minihack.results import Results as StudyResults
from unseen.report.procgen import verdicts as pixel_verdicts
from unseen.report.procgen.results import Results as PixelResults
from unseen.report.twc.results import Results as TextResults
from unseen.report.twc.verdicts import findings
from unseen.stats import Estimate

# id -> (the claim, where the paper makes it). A is Raparthy et al. 2023, and B is Gruppi et al. 2024.
CLAIMS = {
    "A1": ("A model trained on several episodes a sequence beats one trained on single episodes, one-shot", "text"),
    "A2": ("Demonstrations of a new MiniHack task put the model ahead of behavioural cloning", "figure 3"),
    "A3": ("Demonstrations of a new Procgen game put the model ahead of behavioural cloning", "figure 4"),
    "A4": ("Burstier training sequences give a higher return", "figure 5"),
    "A5": ("Sticky actions in training help, whether or not the test has them", "figures 6 and 17"),
    "A6": ("More training levels help, up to about 30,000", "figure 7"),
    "A7": ("Larger models help, up to about 30M parameters", "figure 8"),
    "A8": ("More training tasks help, up to 8", "figures 9 and 16"),
    "A9": ("Tasks fall into four clusters by in-context action accuracy and return", "figure 10"),
    "A10": ("Adding reward tokens changes nothing", "figure 11"),
    "A11": ("New levels of a training task go well, with or without demonstrations", "figures 12 to 15"),
    "B1": ("Text agents learn faster and better with a language model than with Hash or Simple", "figures 2 and 7"),
    "B2": ("On known objects, a fixed language model matches agents with knowledge graphs", "table 3"),
    "B3": ("A fixed language model copes with new objects, and Hash does not", "table 4"),
    "B4": ("A fine-tuned encoder learns less well than a fixed one", "figure 3"),
    "B5": ("Fine-tuning on Zork pulls related words apart, and unrelated ones together", "figures 1 and 4"),
    "B6": ("Reworded text hurts fine-tuned encoders and Hash, but not fixed ones", "figures 5 and 8"),
    "B7": ("A fixed encoder also wins in other Jericho games", "figure 9"),
}
STAGES = {
    "headline": ["A1"],
    "minihack": ["A2", "A4", "A5", "A6", "A7", "A8", "A9", "A10", "A11"],
    "procgen": ["A3"],
    "twc": ["B1", "B2", "B3", "B4", "B6"],
    "jericho": ["B5", "B7"],
}
# A claim -> the stage whose notebook judges it.
JUDGED_IN = {name: stage for stage, names in STAGES.items() for name in names}
JUDGED_IN |= {"A2": "minihack_evaluate", "A9": "failure_modes", "A11": "minihack_evaluate"}
JUDGED_IN |= {claim: f"ablation@{name}" for name, claim in verdicts.ABLATION_CLAIMS.items()}
_COLUMNS = ["id", "claim", "paper", "ours", "low", "high", "verdict", "model", "scale", "reason"]


def judge_claims(
    headline: Results | None,
    text: TextResults | None,
    study: StudyResults | None = None,
    stories: StoryResults | None = None,
    pixels: PixelResults | None = None,
) -> pd.DataFrame:
    """Each verdict names its model. A part that has no table leaves its claims not run."""
    tidying, zork = _text(text) if text else {}, _rows(story_verdicts.findings(stories)) if stories else {}
    judged = (_headline(headline) if headline else {}) | (_rows(verdicts.findings(study)) if study else {})
    judged |= _rows(pixel_verdicts.findings(pixels)) if pixels else {}
    judged |= tidying | zork | {name: _halves(tidying.get(name), zork.get(name)) for name in ("B1", "B4")}
    rows = []
    for name, (claim, where) in CLAIMS.items():
        reason = f"Run `dvc repro {next(stage for stage, names in STAGES.items() if name in names)}`."
        row = {"id": name, "claim": claim, "paper": where, "verdict": "not run", "reason": reason}
        rows.append(row | judged.get(name, {}))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _headline(results: Results) -> dict[str, dict[str, Any]]:
    """The first model decides. What the others show is added to the reason."""
    deciding, *others = map(results.finding, results.models)
    several, one = (PUBLISHED[agent][0] for agent in ("paper", "single"))
    paper = f"returns of {several:.3f} against {one:.3f}".replace("-", "−")
    beside = (f"With {each.model} it is {each.effect}: {each.verdict}." for each in others)
    reason = [results.script(), deciding.reason, "The effect is the difference in success.", *beside]
    if deciding.model == "transformer":
        reason.append("The recipe of transformer was developed with Labyrinth-Small in view.")
    return _rows({"A1": replace(deciding, paper=paper, reason=" ".join(reason))})


def _rows(found: dict[str, Finding]) -> dict[str, dict[str, Any]]:
    return {
        name: {"verdict": each.verdict, "reason": each.reason}
        | (_measured(each.effect) | {"model": each.model, "scale": each.scale} if each.effect else {})
        | ({"paper": each.paper} if each.paper else {})
        for name, each in found.items()
    }


def _halves(tidying: dict[str, Any] | None, zork: dict[str, Any] | None) -> dict[str, Any]:
    """A claim about both kinds of game is judged on the halves that ran. Its numbers are those of the first."""
    halves = {
        "TextWorld Commonsense": tidying or {"verdict": "not run", "reason": "Run `dvc repro twc`."},
        "Zork": zork or {"verdict": "not run", "reason": "Run `dvc repro jericho`."},
    }
    reason = " ".join(f"The {name} half: {half['verdict']}. {half['reason']}" for name, half in halves.items())
    if not (ran := [half for half in halves.values() if half["verdict"] != "not run"]):
        return {"reason": reason}
    described = {key: " / ".join(half[key] for half in ran) for key in ("model", "scale")}
    return ran[0] | described | {"verdict": all_of([half["verdict"] for half in ran]), "reason": reason}


def _text(results: TextResults) -> dict[str, dict[str, Any]]:
    def qualified(found: Finding) -> Finding:
        reason, paper = f"{found.reason} {results.caveat}".strip(), found.paper if results.on_benchmark else ""
        return replace(found, reason=reason, paper=paper, scale=results.scale())

    return _rows({name: qualified(found) for name, found in findings(results).items()})


def _measured(effect: Estimate) -> dict[str, Any]:
    return {"ours": effect.mean, "low": effect.low, "high": effect.high}
