from unseen.in_context.episodes import PAD
from unseen.in_context.steps import Steps


def test_sequences_are_contiguous_and_padded_at_the_end(dataset):
    first, second = dataset[0], dataset[1]
    steps, both = Steps.of_sequences([[first, second], [first]]), len(first) + len(second)
    assert steps.action[0].tolist() == [*first.steps["action"], *second.steps["action"]]
    assert steps.previous[0].tolist() == [PAD, *steps.action[0, :-1].tolist()]
    assert steps.action[1, len(first) :].tolist() == [255] * len(second)
    assert steps.earned[0, [0, len(first)]].tolist() == [0, 1]
    assert steps.query[0].tolist() == [False] * len(first) + [True] * len(second)
    assert steps.valid.sum(1).tolist() == [both, len(first)]
