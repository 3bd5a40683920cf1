"""A user's sequence model, between our token embeddings and our action head. docs/how-to/model.md explains it."""

import torch
from torch import Tensor, nn

from unseen.config.custom import load_class
from unseen.errors import UnseenError, forbid_exit
from unseen.in_context.attention import Cache
from unseen.in_context.model import Transformer, pick
from unseen.in_context.recipe import Recipe
from unseen.in_context.steps import Steps

_PROBED = 6  # Tokens in the sequences on which a network is checked.


class UserModel(Transformer):
    """The paper's model with `CLASS(width)` in place of its layers.

    That network maps tokens, (batch, tokens, width), to outputs of the same shape, causally. A recurrent one returns
    `(outputs, state)`, and takes the state as a second argument to go on from. Any other reads its whole context
    again at each step of play.
    """

    compiles = False

    def __init__(self, settings: Recipe, given: str | type) -> None:
        super().__init__(settings)
        made, source = (load_class(given, "forward"), given) if isinstance(given, str) else (given, given.__name__)
        self.classes["model"] = made
        if not issubclass(made, nn.Module):
            raise UnseenError(f"{source} should be a subclass of torch.nn.Module.")
        try:
            with forbid_exit(source):
                self.blocks = nn.ModuleList([made(settings.width)])
        except TypeError as error:
            raise UnseenError(f"{source} should be built from one argument, the width of a token: {error}.") from error
        self._check(source)

    def indices(self, steps: Steps, wanted: Tensor | None) -> tuple[Tensor, ...]:
        return ()

    def forward(
        self, steps: Steps, cache: Cache | None = None, wanted: Tensor | None = None, indices: tuple[Tensor, ...] = ()
    ) -> Tensor:
        each = self.tokens_per_step
        x = self.tokens(steps.flattened(), cache.memo if cache else None)
        x = x.view(len(steps.valid), -1, self.settings.width)  # (batch, tokens, width)
        valid = steps.valid.repeat_interleave(each, dim=1)
        valid = cache.extend("valid", valid[..., None])[..., 0] if cache else valid
        if self.position:
            x = x + self.position((valid.cumsum(1)[:, -x.shape[1] :] - 1).clamp(min=0))
        # In training the padding comes last, so causality hides it.
        outputs = self._continue(x, valid, cache) if cache else self._call(x)[0]
        return self.head(pick(outputs[:, each - 1 :: each], wanted))

    def activations(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """The network counts as one layer, with no heads."""
        x, _ = self.read(steps, Cache())
        return torch.cat([x, self._call(x)[0]]), x.new_empty(1, 0, x.shape[1], x.shape[1])

    def _continue(self, new: Tensor, valid: Tensor, cache: Cache) -> Tensor:
        """The outputs at `new`, which follows the cached tokens. In play, a row's padding comes before its tokens."""
        tokens, count = cache.extend("tokens", new), new.shape[1]
        if cache.length and cache.summarized == cache.length:
            outputs, state = self._call(new, cache["state"])
        else:  # Each row alone, so that the network never sees padding.
            outputs, states = torch.zeros_like(new), []
            for row in valid.any(1).nonzero()[:, 0].tolist():
                read, state = self._call(tokens[row, valid[row]][None])
                outputs[row, -min(count, read.shape[1]) :] = read[0, -count:]
                states += [] if state is None else [state]
            state = torch.cat(states) if len(states) == len(new) else None
        cache.length += count
        if state is not None:
            cache["state"], cache.summarized = state, cache.length
        return outputs

    def _call(self, *inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        with forbid_exit(type(self.blocks[0]).__name__):
            result = self.blocks[0](*inputs)
        return result if isinstance(result, tuple) and len(result) == 2 else (result, None)

    @torch.no_grad()
    def _check(self, source: str) -> None:
        """A step's action is in the next step's tokens, so a network that looks ahead trains well and plays badly."""
        half, random = _PROBED // 2, torch.Generator().manual_seed(0)
        tokens = torch.randn(3, _PROBED, self.settings.width, generator=random)
        self.eval()
        outputs, state = self._call(tokens)
        if not isinstance(outputs, Tensor) or outputs.shape != tokens.shape:
            raise UnseenError(
                f"{source}: `forward` should return a tensor shaped as its input, (batch, tokens, width)."
            )
        if state is not None and not (isinstance(state, Tensor) and state.shape[:1] == tokens.shape[:1]):
            raise UnseenError(f"{source}: its state should be one tensor whose first axis is the batch.")
        first, state = self._call(tokens[:1, :half])
        if not torch.allclose(first, outputs[:1, :half], atol=1e-4):
            raise UnseenError(
                f"{source} is not causal: an output depends on later tokens, or on other sequences of the batch."
            )
        if state is not None and not torch.allclose(
            self._call(tokens[:1, half:], state)[0], outputs[:1, half:], atol=1e-4
        ):
            raise UnseenError(f"{source}: going on from its state should give what reading the whole sequence gives.")
        self.train()
