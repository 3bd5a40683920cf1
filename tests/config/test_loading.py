import re

import pytest

from unseen.config.loading import load_params, replace_settings
from unseen.config.seeds import derive_seed
from unseen.errors import UnseenError


@pytest.fixture
def edited(root, tmp_path):
    def load(old, new):
        text = (root / "params.yaml").read_text()
        assert old in text
        (tmp_path / "params.yaml").write_text(text.replace(old, new, 1))
        return load_params(tmp_path / "params.yaml")

    return load


def test_a_profile_changes_only_the_keys_that_it_lists(edited):
    params = edited("profile: laptop", "profile: Paper")
    assert params.profile == "paper"
    assert (params.headline.paper.width, params.headline.paper.learning_rate) == (768, 1e-4)
    assert params.headline.paper.context == 900


def test_a_switch_of_the_recipe_can_be_set_for_the_papers_model(edited):
    assert edited("    steps: 200 ", "    positions: ALiBi\n    steps: 200 ").headline.paper.positions == "alibi"


def test_a_comment_may_have_any_kind_of_space(edited):
    assert edited("workers: 0", "workers: 3  # 8\u00a0GB").workers == 3


def test_exponents_are_numbers(edited):
    assert edited("learning_rate: 2e-3", "learning_rate: 1e-4").headline.paper.learning_rate == 0.0001
    assert repr(edited("levels: 800", "levels: 1e4").headline.data.levels) == "10000"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("burstiness: 1.0", "burstyness: 1.0", "headline.paper.burstyness: unknown key. Did you mean 'burstiness'?"),
        ("seeds: [0, 1, 2, 3, 4]", "Seeds: [0, 1, 2, 3, 4]", "Seeds: unknown key. Did you mean 'seeds'?"),
        ("\nprofiles:", "\nprofils:", "profils: unknown key. Did you mean 'profiles'?"),
        ("{levels: 8,", "{levles: 8,", "profiles.smoke.headline.data.levles: unknown key. Did you mean 'levels'?"),
        ("profile: laptop", "profile: labtop", "profile: unknown profile 'labtop'. Did you mean 'laptop'?"),
        ("sticky: 0.1", "sticky: 10", "headline.data.sticky: should be less than or equal to 1, not 10."),
        ("sticky: 0.1", "sticky: 0,1", "headline.data.sticky: should be a valid number, not '0,1'."),
        ("sticky: 0.1", "sticky: .nan", "headline.data.sticky: should be"),
        ("layers: 2", "layers: true", "headline.paper.layers: should be a valid integer, not True."),
        ("layers: 2", "layers: 2.5", "headline.paper.layers: should be a valid integer, not 2.5."),
        ("heads: 4", "heads: 5", "headline.paper: width (64) must be a multiple of heads (5)."),
        ("slopes: []", "slopes: [1, 0, 0]", "headline.transformer: slopes has 3 values, for 2 heads."),
        ("    steps: 200 ", "    slopes: [1]\n    steps: 200 ", "headline.paper: slopes need `positions: alibi`."),
        ("seeds: [0, 1, 2, 3, 4]", "seeds: 3", "seeds: should be a list in square brackets, not 3."),
        ("burstiness: [0.0, 0.6, 1.0]", "burstiness: [0.8]", "burstiness: should list at least 2 values, not [0.8]."),
        ("seeds: [0, 1, 2, 3, 4]", "seeds: []", "seeds: should list at least 1 value, not []."),
        ("seeds: [0, 1, 2, 3, 4]", "seeds: [1, 1]", "seeds: lists a value twice."),
        ("split: test", "split: train", "headline.evaluation.split: should be 'validation' or 'test', not 'train'."),
        ("levels: 800", "levels: 2000000", "headline.data.levels: should be less than or equal to 1000000"),
        ("blank: [hash]", "blank: [hsah]", "jericho.blank: 'hsah' is not in twc.models. Did you mean 'hash'?"),
        ("simple, albert,", "simple, albret,", "twc: encoders: 'albret' is not in twc.models. Did you mean 'albert'?"),
        ("once: [roberta]", "once: [hash]", "twc: finetuning: 'hash' is not a language model."),
        ("once: [roberta]", "once: [xlnet]", "twc: finetuning: 'xlnet' is not in twc.encoders."),
        ("    hash: hash", "    hash: hash\n    ../up: hash", "'../up' should be a short name"),
        ("    hash: hash", "    hash: hash\n    random: hash", "'random' is the name of another agent"),
        ("algorithm: td", "algorithm: dqn", "twc.agent.algorithm: should be 'td' or 'actor_critic', not 'dqn'."),
        ("lora_rank:", "lora_rnak:", "twc.finetuning.lora_rnak: unknown key. Did you mean 'lora_rank'?"),
        ("words: {words}", "words:", "twc.paraphrase: prompt needs {text} or {words}"),
        ("workers: 0", "workers:\u00a00", "is not valid YAML"),
        ("workers: 0", "workers\u00a0: 0", "unknown key 'workers\\xa0'. Did you mean 'workers'?"),
        ("minutes: 240", "minuts: 240", "compute.slurm.minuts: unknown key. Did you mean 'minutes'?"),
        ("workers: 0", "", "workers: missing."),
        ("workers: 0", "workers: 0\nworkers: 1", 'duplicate key "workers"'),
        ("workers: 0", "workers: [", "is not valid YAML"),
        ("workers: 0", "workers: !!python/name:os.system", "is not valid YAML"),
        pytest.param("workers: 0", "workers: " + "\n " + "- " * 5000, "nested too deeply", id="deep"),
        pytest.param("workers: 0", "#" * 100_000, "larger than 100,000 bytes", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_fix(edited, old, new, message):
    with pytest.raises(UnseenError, match=re.escape(message)):
        edited(old, new)


def test_windows_files_read_the_same_and_other_encodings_are_named(root, tmp_path):
    text, path = (root / "params.yaml").read_text(), tmp_path / "params.yaml"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_params(path) == load_params(root / "params.yaml")
    path.write_bytes(text.encode("utf-16"))
    with pytest.raises(UnseenError, match="Save it as UTF-8"):
        load_params(path)


def test_seeds_differ_by_every_name_and_its_boundaries():
    assert len({derive_seed("a", 1, 23), derive_seed("a", 12, 3), derive_seed("b", 1, 23)}) == 3


def test_one_experiments_settings_are_checked_but_need_not_suit_the_other_stages(smoke):
    changed = replace_settings(smoke, **{"twc.seeds": [7], "twc.encoders": ["hash"], "twc.games": {"steps": 9}})
    assert (changed.twc.seeds, changed.twc.games.steps, changed.twc.games.source) == ((7,), 9, smoke.twc.games.source)
    with pytest.raises(UnseenError, match="Did you mean 'burstiness'"):
        replace_settings(smoke.headline.paper, burstyness=1)
    with pytest.raises(UnseenError, match=r"'bert' is not in twc\.models"):
        replace_settings(smoke.twc, reworded=["bert"])
