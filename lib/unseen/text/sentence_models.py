"""Models that come with sentence-transformers' files, which say how a phrase's tokens become its vector."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unseen.errors import UnseenError, brief
from unseen.pipeline.devices import device
from unseen.text import hub

_PLAIN = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])


def is_sentence_model(source: str) -> bool:
    return hub.file_of(source, "modules.json") is not None


def needs_own_pooling(source: str) -> bool:
    """Whether its files ask for more than the mean of its tokens' vectors, at any length."""
    if not is_sentence_model(source):
        return False
    read = functools.partial(_read, source)
    try:
        modules = read("modules.json")
        if [each["type"].rpartition(".")[2] for each in modules] not in _PLAIN or modules[0]["path"]:
            return True
        pooling = read(f"{modules[1]['path']}/config.json")
        modes = [value if key == "pooling_mode" else key for key, value in pooling.items() if value and "mode" in key]
        whole, transformer = read("config_sentence_transformers.json"), read("sentence_bert_config.json")
        others = whole.get("default_prompt_name"), whole.get("truncate_dim"), transformer.get("do_lower_case")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnseenError(f"the model '{source}' has a damaged sentence-transformers file ({brief(error)}).") from None
    return modes not in (["mean"], ["pooling_mode_mean_tokens"]) or any(others)


def _starts_with_transformer(source: str) -> bool:
    first = _read(source, "modules.json")[0]
    return first["type"].endswith(".Transformer") and not first["path"]


def _read(source: str, name: str) -> Any:
    return json.loads(path.read_bytes()) if (path := hub.file_of(source, name)) else {}


class SentenceModel:
    """One row for each phrase: the vector that sentence-transformers gives it. No code of the model's own is run."""

    quick = False  # It always multiplies in float32.

    def __init__(self, source: str) -> None:
        needs_own_pooling(source)  # It names a damaged file.
        folder = Path(source).expanduser()
        for pickled in folder.glob("**/pytorch_model*.bin"):
            hub.require_safetensors(pickled.parent)
        if folder.exists() and _starts_with_transformer(source):
            hub.load(source)  # It refuses a folder whose missing weights would be filled at random.
        hub.fetch_small_files(source)
        from sentence_transformers import SentenceTransformer

        self._whole = hub.cached_first(
            source,
            functools.partial(SentenceTransformer, device=str(device()), model_kwargs={"dtype": "float32"}),
        ).eval()
        self._batch = 32

    @property
    def model(self) -> Any:
        """The transformer, which is all that fine-tuning trains."""
        if self._whole.transformers_model is None:
            raise UnseenError("this sentence-transformers model has no transformer, so it cannot be fine-tuned.")
        return self._whole.transformers_model

    def __call__(self, phrases: Sequence[str]) -> list[Tensor]:
        whole = self._whole
        if not torch.is_grad_enabled():
            return list(torch.from_numpy(whole.encode(list(phrases), batch_size=self._batch)).split(1))
        inputs = whole.preprocess(list(phrases), prompt=whole.prompts.get(whole.default_prompt_name))
        moved = {name: each.to(whole.device) if isinstance(each, Tensor) else each for name, each in inputs.items()}
        return list(whole(moved)["sentence_embedding"][:, : whole.truncate_dim].cpu().split(1))

    def freeze(self, rounded: bool) -> None:
        """From now on, no digit of a phrase's vector depends on the other phrases."""
        self._batch = 1

    def save(self, folder: Path, half: bool = True) -> None:
        """With all of its files. With `half` precision, the weights here are rounded too."""
        for weights in self._whole.parameters() if half else ():
            weights.data = weights.data.half()
        self._whole.save(str(folder), create_model_card=False)
        self._whole.float()
