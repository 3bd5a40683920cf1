"""The search for the agent's settings, which both sides of a claim's comparison get alike."""

from collections.abc import Mapping
from typing import Any

from unseen.pipeline.runs import sweep
from unseen.text.twc.experiment import DrrnExperiment
from unseen.text.twc.results import SEARCH, SEARCHED, search_score
from unseen.text.twc.settings import Twc

Arms = Mapping[str, Mapping[str, Any]]  # Each name, and its settings of a `DrrnExperiment`.


def frozen_arms(twc: Twc) -> dict[str, dict[str, Any]]:
    """Each encoder, frozen. One that will be fine-tuned also plays perturbed text and stores its word vectors."""
    tuned = (*twc.finetuning.encoders, *twc.finetuning.once)
    perturbed = (*twc.reworded, *tuned)
    return {name: {"encoder": name, "perturbed": name in perturbed, "probed": name in tuned} for name in twc.encoders}


def with_best_settings(base: DrrnExperiment, arms: Arms) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each arm, with its name and its best settings; and the runs that it took to find them.

    An arm tries its learning rates, then its discounts and then its temperatures, each with the best of those before,
    on the sampled games of `twc.search.seeds`.
    """
    twc, searched = base.workspace.params.twc, list[str]()
    usual = {key: getattr(twc.agent, key) for key in SEARCHED}
    best = {name: {"name": name, **usual, **each} for name, each in arms.items()}
    for key in SEARCHED:
        tried = {
            (name, each): _trial(arm | {key: each}) for name, arm in best.items() for each in _values(twc, key, arm)
        }
        if tried:
            runs = sweep(base, tried=tried, sampled=[True], seed=twc.search.seeds)
            searched += list(runs["run"].unique())
            for name, value in sorted(tried, key=lambda each: search_score(runs[runs["agent"] == tried[each]["name"]])):
                best[name][key] = value
    return best, list(dict.fromkeys(searched))


def _values(twc: Twc, key: str, arm: Mapping[str, Any]) -> list[float]:
    """Actor-critic has no temperature, and keeps the discount of params.yaml."""
    if key == "learning_rate":
        return [round(arm[key] * factor, 12) for factor in twc.search.factors]
    listed = twc.search.discounts if key == "discount" else twc.search.temperatures
    return list(listed) if arm.get("algorithm", twc.agent.algorithm) == "td" else []


def _trial(arm: Mapping[str, Any]) -> dict[str, Any]:
    name = "{name}_rate{learning_rate:g}_discount{discount:g}_temperature{temperature:g}".format_map(arm)
    return {**arm, "name": name, "check": SEARCH, "probed": False}
