import pytest
import torch

from unseen.config.loading import load_params, replace_settings
from unseen.diagnostics import preconditions
from unseen.errors import UnseenError
from unseen.in_context.checkpoints import build_model
from unseen.in_context.decoding import DecodingAgent
from unseen.pipeline.executor.settings import Compute
from unseen.pipeline.jobs import working
from unseen.pipeline.workspace import Workspace

LARGE = "MiniHack-MazeWalk-45x19-v0"


@pytest.fixture(scope="module")
def paper(root):
    return load_params(root / "params.yaml", "paper")


@pytest.mark.parametrize(("part", "epochs"), [("headline", 25), ("minihack", 25), ("procgen", 100)])
def test_its_steps_are_the_papers_epochs(paper, part, epochs):
    data, model = getattr(paper, part).data, getattr(paper, part).paper
    stored = data.levels * data.episodes * (len(data.tasks) if part == "procgen" else 1)
    assert model.steps * model.batch * model.episodes_per_sequence / stored == pytest.approx(epochs, rel=0.01)


@pytest.mark.parametrize("part", ["minihack", "procgen"])
def test_the_model_that_decides_the_claims_has_the_papers_sizes(paper, part):
    sizes = "layers", "width", "heads", "batch", "steps", "episodes_per_sequence"
    ours, theirs = (getattr(getattr(paper, part), name) for name in ("transformer", "paper"))
    assert [getattr(ours, size) for size in sizes] == [getattr(theirs, size) for size in sizes]


@pytest.mark.parametrize(("part", "millions"), [("headline", 85), ("minihack", 85), ("procgen", 227)])
def test_its_transformers_have_the_size_of_the_papers_shapes(paper, part, millions):
    with torch.device("meta"):
        blocks = build_model(getattr(paper, part).paper).blocks
    assert round(sum(each.numel() for each in blocks.parameters()) / 1e6) == millions


@pytest.mark.slow
def test_the_preconditions_fail_on_the_papers_own_context_and_on_too_few_levels(paper, root):
    short = replace_settings(paper, **{"minihack.paper.context": 2048, "minihack.evaluation.tasks": [LARGE]})
    with pytest.raises(UnseenError, match=r"7-shot MazeWalk-45x19 takes up to .* minihack.paper has room for 896"):
        preconditions.context(Workspace(root, short))
    changes = {"procgen.data.tasks": ["procgen-maze"], "procgen.evaluation.training_levels": 1000}
    with pytest.raises(UnseenError, match="procgen-maze has 796 new levels for seed 0"):
        preconditions.levels(Workspace(root, replace_settings(paper, **changes)))


def test_play_keeps_the_largest_models_cache_within_its_budget(paper):
    with torch.device("meta"):
        agent = DecodingAgent(build_model(paper.procgen.paper))
    # 800 shown and 128 own steps, of 2 tokens; 18 layers of 1,024; a key and a value, with half to spare.
    each = 928 * 2 * 18 * 1024 * 2 * 1.5
    assert agent.most_at_once(800) == 8e9 // (4 * each) == 19
    with working(Compute(precision="bfloat16")):
        assert agent.most_at_once(800) == 38
