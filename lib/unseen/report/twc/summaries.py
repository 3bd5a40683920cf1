"""The tables that readers see. Each cell is a mean with its 95% interval over seeds."""

import itertools

import pandas as pd

from unseen.report.twc.published import BEST, EARLIER, ENCODERS, published
from unseen.report.twc.results import Results, lead, per_seed
from unseen.stats import estimate
from unseen.text.twc.layout import PERTURBATIONS

OURS = ("unseen", "unseen_no_lm", "unseen_no_memory", "no_repeat", "random")
MEASURES = {"neighbour_overlap": "neighbour overlap", "cka": "CKA", "wordnet_agreement": "agreement with WordNet"}
TOLERANCE = 0.10
_GOALS = {"easy": 0.98, "medium": 0.90, "hard": 0.70}
_LARGEST_FALL = 0.05


def beside_the_paper(results: Results, split: str) -> pd.DataFrame:
    """Table 3 for `valid`, and Table 4 for `test`."""
    rows = {}
    for agent in dict.fromkeys([*ENCODERS, *results.models, "random", "no_repeat", "unseen", *EARLIER]):
        row = {}
        for difficulty in results.difficulties:
            score, moves = (results.score(agent, split, name, difficulty=difficulty) for name in ("score", "moves"))
            theirs = published(agent, split, difficulty) if agent in (*ENCODERS, *EARLIER) else None
            row[difficulty, "score"] = str(estimate(score)) if len(score) else "not run"
            row[difficulty, "moves"] = _whole(moves) if len(moves) else ""
            row[difficulty, "the paper's"] = "{:.2f} ± {:.2f}, {} moves".format(*theirs) if theirs else ""
        rows[results.label(agent)] = row
    return pd.DataFrame.from_dict(rows, orient="index")


def gaps(results: Results) -> pd.DataFrame:
    """Each cell that is far from the paper's, with the checks made on it."""
    rows = []
    cells = itertools.product(
        ("valid", "test"), [name for name in ENCODERS if name in results.models], results.difficulties
    )
    for split, agent, difficulty in cells if results.on_benchmark else ():
        theirs, ours = (
            published(agent, split, difficulty)[0],
            estimate(results.score(agent, split, difficulty=difficulty)),
        )
        if abs(ours.mean - theirs) <= TOLERANCE:
            continue
        checks = results.checks.query("agent == @agent and split == @split and difficulty == @difficulty")
        tried = checks.query("check != 'none'").groupby("check")["score"].mean()
        closing = [str(name) for name, score in tried.items() if abs(score - theirs) <= TOLERANCE]
        rows.append(
            {
                "cell": f"{results.label(agent)}, {difficulty}, {split}",
                "ours": str(ours),
                "the paper's": f"{theirs:.2f}",
                "random": f"{results.score('random', split, difficulty=difficulty).mean():.2f}",
                "on its training games": f"{results.learning(agent, True, difficulty=difficulty).mean():.2f}",
                "variants": "; ".join(f"{name}: {score:.2f}" for name, score in tried.items()),
                "within 0.10 with": ", ".join(closing) or "none of them",
            }
        )
    return pd.DataFrame(rows)


def variants(results: Results) -> pd.DataFrame:
    """The encoder that was also trained the paper's other ways."""
    retrained = results.checks[results.checks["check"].isin(["gru", "actor_critic"])]["agent"].unique()
    rows = results.checks[results.checks["agent"].isin(retrained)].replace({"check": {"none": "as in the tables"}})
    cells = rows.groupby(["agent", "check", "split", "difficulty"], sort=False)["score"].agg(lambda s: str(estimate(s)))
    return cells.reset_index().pivot_table(
        "score", ["agent", "split", "check"], "difficulty", "first", "not run", sort=False
    )


def cures(results: Results) -> pd.DataFrame:
    """Each fine-tuned encoder beside its fixed self, at the end of training."""
    rows, last = {}, results.drift["episodes"].max()
    for (agent, tuning), runs in results.drift.groupby(["encoder", "tuning"], sort=False):
        name = str(agent)
        test = results.score(name, "test", difficulty=results.focus, tuning=tuning)
        pretrained = results.score(name.split("_")[0], "test", difficulty=results.focus)
        row = {"seeds": str(runs["seed"].nunique()), "learning rate": f"{runs['learning_rate'].iloc[0]:g}"}
        row |= {
            title: str(estimate(per_seed(runs, "value", measure=key, episodes=last))) for key, title in MEASURES.items()
        }
        row["score over training"] = str(estimate(results.learning(name, difficulty=results.focus, tuning=tuning)))
        row["score on new objects"] = str(estimate(test))
        row["its lead over fixed"] = str(estimate(lead(test, pretrained))) if tuning == "finetuned" else ""
        rows[f"{name}, {tuning}"] = row
    return pd.DataFrame.from_dict(rows, orient="index").sort_index()


def ablations(results: Results) -> pd.DataFrame:
    """`unseen`, its two parts removed in turn, and the controls."""
    columns = {}
    for difficulty in results.difficulties:
        columns["test games", difficulty] = [results.score(name, "test", difficulty=difficulty) for name in OURS]
    for difficulty in results.difficulties:
        games = results.generated.query("difficulty == @difficulty")
        title = f"{difficulty} ({games['episodes'].iloc[0]} games)"
        columns["our games, with held-out objects", title] = [per_seed(games, "score", agent=name) for name in OURS]
    return pd.DataFrame({key: [str(estimate(each)) for each in column] for key, column in columns.items()}, OURS)


def targets(results: Results) -> pd.DataFrame:
    """Our own bars for `unseen`, each judged on the mean."""
    rows = []
    for difficulty in results.difficulties:
        best, goal = published(BEST, "test", difficulty)[0], _GOALS[difficulty]
        test = estimate(results.score("unseen", "test", difficulty=difficulty))
        ours = estimate(per_seed(results.generated, "score", agent="unseen", difficulty=difficulty))
        comparable = test.mean > best if results.on_benchmark else None
        rows.append((difficulty, f"test score above the best published, {best:.2f}", test, comparable))
        rows.append((difficulty, f"test score of at least our goal, {goal:.2f}", test, test.mean >= goal))
        rows.append(
            (difficulty, f"score of at least {goal:.2f} on our games with held-out objects", ours, ours.mean >= goal)
        )
        for name in PERTURBATIONS:
            fall = estimate(results.fall("unseen", "test", name, difficulty=difficulty))
            rows.append(
                (difficulty, f"a fall of at most {_LARGEST_FALL} under {name}", fall, fall.mean <= _LARGEST_FALL)
            )
    table = pd.DataFrame(rows, columns=["difficulty", "target", "measured", "met"])
    answers = table["met"].map({True: "yes", False: "no"}).fillna("not run: needs the benchmark's games")
    return table.assign(measured=table["measured"].map(str), met=answers)


def _whole(values: pd.Series) -> str:
    found = estimate(values)
    return f"{found.mean:.0f} [{found.low:.0f}, {found.high:.0f}]" if len(values) > 1 else f"{found.mean:.0f}"
