"""How phrases of unlike length go through a language model quickly: in which batches, and in what precision."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from unseen.pipeline.devices import precision

Ids = Sequence[list[int]]  # Each phrase's tokens.
_BATCH_TOKENS = 1024, 16384  # On the CPU, and on a GPU.
_FIXED_TOKENS = 32, 2048  # The same. With more, a phrase that comes alone would cost too much.
_ROW_TOKENS = 48


def rounds_to_bfloat16() -> bool:
    """Under `compute.precision: auto`, also on a CPU with bfloat16 instructions, which is then three times as fast."""
    return precision(language_model=True) == "bfloat16"


def in_buckets(model: Any, ids: Ids, filler: int) -> list[Tensor]:
    """Phrases of like length go together, so that little work is spent on padding."""
    vectors: dict[int, Tensor] = {}
    for batch in _buckets(ids, _BATCH_TOKENS[model.device.type != "cpu"]):
        lengths = [len(ids[row]) for row in batch]
        padded = torch.tensor([ids[row] + [filler] * (lengths[0] - len(ids[row])) for row in batch])
        mask = torch.arange(lengths[0]) < torch.tensor(lengths)[:, None]
        states = _last_layer(model, input_ids=padded, attention_mask=mask.long())
        vectors.update(zip(batch, states[mask].split(lengths), strict=True))
    return [vectors[row] for row in range(len(ids))]


def _buckets(ids: Ids, most: int) -> Iterator[list[int]]:
    order = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
    while order:
        longest = len(ids[order[0]])
        yield (batch := [row for row in order[: most // longest] if len(ids[row]) >= 0.6 * longest])
        order = order[len(batch) :]


def in_fixed_shapes(model: Any, ids: Ids, filler: int) -> list[Tensor]:
    """A phrase's length alone decides the shape of its batch. So its rounding is the same among any other phrases."""
    vectors: dict[int, Tensor] = {}
    by_length = defaultdict(list)
    for row, tokens in enumerate(ids):
        by_length[len(tokens)].append(row)
    for length, rows in by_length.items():
        size = math.ceil(_FIXED_TOKENS[model.device.type != "cpu"] / length)
        for batch in (rows[at : at + size] for at in range(0, len(rows), size)):
            filled = torch.tensor([ids[row] for row in batch] + [ids[batch[0]]] * (size - len(batch)))
            states = _last_layer(model, input_ids=filled, attention_mask=torch.ones_like(filled))
            vectors.update(zip(batch, states[: len(batch)], strict=True))
    return [vectors[row] for row in range(len(ids))]


def can_pack(model: Any) -> bool:
    return model.config.model_type in ("bert", "albert", "roberta")


def packed(model: Any, ids: Ids, filler: int) -> list[Tensor]:
    """One batch, with several phrases to a row. An update then computes each weight's gradient once."""
    width = max(_ROW_TOKENS, *map(len, ids))
    free: list[int] = []  # In each row.
    starts = [0] * len(ids)
    for phrase in sorted(range(len(ids)), key=lambda each: -len(ids[each])):
        row = next((row for row, left in enumerate(free) if left >= len(ids[phrase])), len(free))
        free += [width] * (row == len(free))
        starts[phrase] = (row + 1) * width - free[row]
        free[row] -= len(ids[phrase])
    lengths = torch.tensor([len(each) for each in ids])
    owners, positions = torch.arange(len(ids)).repeat_interleave(lengths), torch.cat(list(map(torch.arange, lengths)))
    places = torch.tensor(starts)[owners] + positions

    def laid_out(values: Tensor, blank: int) -> Tensor:
        return torch.full((len(free) * width,), blank).index_copy(0, places, values).view(-1, width)

    first = filler + 1 if model.config.model_type == "roberta" else 0
    owner = laid_out(owners, -1)
    states = _last_layer(
        model,
        input_ids=laid_out(torch.tensor([token for each in ids for token in each]), filler),
        position_ids=laid_out(positions + first, 0),
        attention_mask=-1e9 * (owner[:, None, :, None] != owner[:, None, None, :]),
    )
    return list(states.flatten(0, 1).index_select(0, places).split(lengths.tolist()))


def _last_layer(model: Any, **inputs: Tensor) -> Tensor:
    moved = {name: each.to(model.device) for name, each in inputs.items()}
    return model(**moved, return_dict=True).last_hidden_state.float().cpu()
