"""The smoke graph's text stages through real DVC and papermill, from a wheel. Their own file gets them a core."""

import json
import re
import shutil
import subprocess

import manual
import pandas as pd
import pytest
from every_setting import unheeded

pytestmark = pytest.mark.graph


@pytest.fixture(scope="module")
def warm(installed, warmed):
    with warmed("seaborn sklearn.manifold torch._dynamo peft transformers.models.bert.modeling_bert nltk textworld"):
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory, installed, warm, repro):
    folder = tmp_path_factory.mktemp("graph") / "my texts"
    subprocess.run(["unseen", "init", folder, "--profile", "smoke"], check=True)
    # A game, an encoder, an agent and a regularizer of a user's own, as docs/extending.md adds them.
    game = "tw-make custom --world-size 1 --nb-objects 1 --quest-length 1 --seed 1 --output data/tw-mine.z8"
    subprocess.run(game.split(), cwd=folder, check=True)
    for kind in ("z8", "json"):  # tests/text/test_jericho_experiment.py plays the slower games that need a search.
        shutil.copy(folder / f"data/tw-mine.{kind}", folder / f"data/tw-copy.{kind}")
    (folder / "custom/words.txt").write_text("take 1 0 0\nput 0 1 0\nopen 0 0 1\n")
    params = (
        (folder / "params.yaml").read_text().replace("[practice, practice2]", "[data/tw-mine.z8, data/tw-copy.z8]", 1)
    )
    before, _, after = params.rpartition("agents: {}")
    params = f"{before}agents: {{overlap: custom/word_overlap.py:WordOverlap}}{after}"
    params = params.replace("regularizers: {}", "regularizers: {cosine: custom/cosine_regularizer.py:Cosine}", 1)
    params = params.replace("continuous_batch: 0", "continuous_batch: 2", 1)
    # One difficulty and one seed save three minutes.
    params = params.replace("difficulties: [easy, medium]", "difficulties: [easy]", 1)
    params = params.replace("seeds: [0, 1]", "seeds: [0]")
    params = params.replace("    hash: hash\n", "    hash: hash\n    mine: words:custom/words.txt\n", 1)
    (folder / "params.yaml").write_text(params.replace("[hash, simple, minilm]", "[hash, simple, minilm, mine]", 1))
    status, _, output = repro(folder, "twc", "jericho")
    assert status == 0, output
    assert not list(folder.glob("artifacts/*/unseen"))  # Neither part plays a hand-designed agent.
    for arguments in (["twc_unseen", "jericho_unseen"], ["--single-item", "closing", "report"]):
        status, _, output = repro(folder, *arguments)
        assert status == 0, output
    return folder


def test_the_text_tables_have_every_agent_and_say_that_the_games_are_ours(finished):
    table = pd.read_csv(finished / "reports/tables/twc.csv")
    assert not table.duplicated(["seed", "agent", "tuning", "difficulty", "split", "perturbation"]).any()
    assert table.groupby("tuning")["agent"].agg(set).to_dict() == {
        "fixed": {"hash", "simple", "minilm", "mine", "overlap", "random", "no_repeat"},
        "finetuned": {"minilm", "minilm_lr0.001", "minilm_lora", "minilm_anchor", "minilm_cosine"},
    }
    for path in [*finished.glob("reports/tables/twc*.csv"), finished / "reports/tables/degeneration.csv"]:
        assert set(pd.read_csv(path)["games"]) == {"generated"}
    for page in ("06_degeneration", "07_results"):
        text = (finished / f"reports/site/text-{page}.html").read_text()
        captions = re.findall("<figcaption>(.*?)</figcaption>", text)
        assert captions and all("games of our own" in each.lower() for each in captions)
    claims = pd.read_csv(finished / "reports/claims.csv", index_col="id")["verdict"]
    assert claims[["B1", "B2", "B3", "B4", "B6"]].tolist() == ["inconclusive", "not run", *["inconclusive"] * 3]


def test_every_encoder_is_searched_on_other_games_and_its_tuned_arms_and_controls_share_its_settings(finished):
    search, sampled = (pd.read_csv(finished / f"reports/tables/twc_{name}.csv") for name in ("search", "sampled"))
    assert (set(search["seed"]), set(sampled["seed"])) == ({100}, {0})
    assert set(search.query("variant == 'actor_critic'")["agent"]) == {"hash", "simple", "minilm", "mine"}
    results = [*finished.glob("artifacts/twc/*/minilm-*/*/*/result.json")]
    results += finished.glob("artifacts/twc/finetuned/*/*/*/result.json")
    agents = [json.loads(path.read_text())["settings"]["agent"] for path in results]
    assert len(agents) > 8 and len({(each["learning_rate"], each["discount"]) for each in agents}) == 1
    assert set(sampled["variant"]) == {"none", "actor_critic", "gru", "blank", "no_memory", "blank_no_memory"}
    turned = sampled.query("variant == 'none'").groupby(["agent", "tuning"])["turned"].first()
    assert turned["minilm_rotated", "fixed"] == turned["minilm_continuous", "finetuned"] > 0
    assert turned["minilm", "finetuned"] > turned["minilm", "fixed"] == 0


def test_only_fine_tuned_encoders_drift(finished):
    drift = pd.read_csv(finished / "reports/tables/degeneration.csv").query("measure == 'cka' and game == 'twc'")
    least = drift.groupby(["encoder", "tuning"])["value"].min()
    assert least["minilm_lr0.001", "finetuned"] < least["minilm", "finetuned"] < 1 - 1e-9
    assert least["minilm", "fixed"] == pytest.approx(1, abs=1e-12)
    assert least["minilm_cosine", "finetuned"] < 1 - 1e-9


def test_the_stories_have_every_agent_and_add_their_measures_to_degeneration(finished):
    scores, drift, transfer = (
        pd.read_csv(finished / f"reports/tables/{name}.csv") for name in ("jericho", "degeneration", "jericho_transfer")
    )
    assert len(scores.drop_duplicates(["seed", "agent", "tuning", "game"])) == len(scores) == 5 + 3
    assert set(scores.query("game == 'tw-mine'")["agent"]) == {"random", "hash", "simple", "minilm"}
    assert (scores["score"] <= scores["best"]).all()
    assert set(drift["game"]) == {"twc", "tw-mine", "tw-copy"}
    assert len(drift.query("measure == 'tsne_rank_egg_chicken'")) == 2 * 2  # t-SNE's seeds, before and after.
    assert drift.query("measure == 'cka' and game == 'tw-mine'")["value"].min() < 1 - 1e-9
    assert len(transfer.drop_duplicates(["seed", "tuning", "split"])) == 2 * 3
    claims = pd.read_csv(finished / "reports/claims.csv", index_col="id")["verdict"]
    assert claims[["B5", "B7"]].tolist() == ["inconclusive"] * 2


def test_the_hand_designed_agents_have_tables_of_their_own_and_each_row_names_its_run(finished):
    tidier, explorer = (pd.read_csv(finished / f"reports/tables/{part}_unseen.csv") for part in ("twc", "jericho"))
    assert set(tidier["agent"]) == {"random", "no_repeat", "unseen", "unseen_no_lm", "unseen_no_memory"}
    assert set(explorer["agent"]) == {"unseen", "unseen_no_network"}
    stored = {json.loads(path.read_text())["key"] for path in finished.glob("artifacts/**/result.json")}
    for name in ("twc", "twc_training", "twc_search", "twc_unseen", "degeneration", "jericho", "jericho_transfer"):
        assert set(pd.read_csv(finished / f"reports/tables/{name}.csv", dtype="str")["key"]) <= stored, name


def test_the_report_says_which_parts_have_not_run(finished, read_site):
    pages = read_site(finished)
    assert "<code>dvc repro minihack_evaluate</code>" in pages["in_context-07_curves.html"]
    assert ["has not run" in pages[f"{name}.html"] for name in ("text-01_games", "in_context-02_train")] == [
        False,
        True,
    ]
    assert "in games of our own" in pages["index.html"]
    assert "first fine-tuning minilm on tw-mine" in pages["99_closing.html"]
    assert all("these numbers mean nothing" in text for text in pages.values())
    reasons = pd.read_csv(finished / "reports/claims.csv", index_col="id")["reason"]
    assert reasons[["A1", "A9"]].tolist() == ["Run `dvc repro headline`.", "Run `dvc repro failure_modes`."]


@pytest.mark.parametrize("page", list(filter(manual.blocks, manual.TEXT_PAGES)))
def test_the_manuals_code_runs(finished, tmp_path, page):
    manual.run_page(page, finished, tmp_path / "copy")


def test_a_second_run_does_nothing(finished, repro):
    assert repro(finished, "twc", "jericho", "twc_unseen", "jericho_unseen")[:2] == (0, ["plan"])


def test_every_setting_changes_a_run(finished, minilm, monkeypatch):
    given = {
        "twc.agents": {"other": "custom/word_overlap.py:WordOverlap"},
        "twc.finetuning.regularizers": {"other": "custom/cosine_regularizer.py:Cosine"},
        "twc.models": {"hash": "hash", "simple": "hash", "minilm": minilm, "mine": "hash"},
        "twc.paraphrase.model": minilm,
        "twc.checks.encoder": "simple",
        "twc.checks.gru": [],
        "twc.search.discounts": [0.3],
        "twc.checks.blank": [],
        "jericho.unplayed": ["tw-copy"],
        "twc.sampled.more_seeds": [1],
        "twc.sampled.claim_seeds": [2],
        "jericho.more_seeds": [1],
        "jericho.claim_seeds": [2],
        "jericho.also_tuned": ["albert"],
        "twc.checks.actor_critic": [],
    }
    assert unheeded(finished, ("twc", "jericho"), monkeypatch, given) == {}
