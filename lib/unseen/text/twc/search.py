"""The search for the agent's learning rate, which both sides of a claim's comparison get alike."""

from collections.abc import Mapping
from typing import Any

from unseen.pipeline.runs import sweep
from unseen.text.twc.experiment import DrrnExperiment
from unseen.text.twc.results import SEARCH, search_score
from unseen.text.twc.settings import Twc

Arms = Mapping[str, Mapping[str, Any]]  # Each name, and its settings of a `DrrnExperiment`.


def frozen_arms(twc: Twc) -> dict[str, dict[str, Any]]:
    """Each encoder, frozen. One that will be fine-tuned also plays perturbed text and stores its word vectors."""
    tuned = (*twc.finetuning.encoders, *twc.finetuning.once)
    perturbed = (*twc.reworded, *twc.finetuning.encoders)
    return {name: {"encoder": name, "perturbed": name in perturbed, "probed": name in tuned} for name in twc.encoders}


def with_best_rates(base: DrrnExperiment, arms: Arms) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each arm, with its name and its best learning rate; and the runs that it took to find them.

    An arm tries each of `twc.search.factors` times its own rate, on the sampled games of `twc.search.seeds`.
    """
    twc = base.workspace.params.twc
    named = {name: {"name": name, "learning_rate": twc.agent.learning_rate, **each} for name, each in arms.items()}
    tried = {
        (name, rate): each | {"name": f"{name}_rate{rate:g}", "learning_rate": rate, "check": SEARCH}
        for name, each in named.items()
        for rate in (round(each["learning_rate"] * factor, 12) for factor in twc.search.factors)
    }
    if not tried:
        return named, []
    runs = sweep(base, tried=tried, sampled=[True], seed=twc.search.seeds)
    best = dict(sorted(tried, key=lambda key: search_score(runs[runs["agent"] == tried[key]["name"]])))
    return {name: each | {"learning_rate": best[name]} for name, each in named.items()}, list(runs["run"].unique())
