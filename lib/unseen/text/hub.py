"""Pretrained models, by Hugging Face name or from a local folder."""

import functools
import re
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from unseen.errors import UnseenError, brief
from unseen.files import atomic, content_key
from unseen.text.settings import HASH, WORDS

GLOVE = re.compile(r"glove\.6B\.(50|100|200|300)d\.txt")
_ARCHIVE = "stanfordnlp/glove", "glove.6B.zip"
_SENTENCE_FILES = "sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/config.json"
_MEND = "Check its name in params.yaml and your connection to huggingface.co, or give the path of a local copy there."


@dataclass(frozen=True)
class Model:
    """An encoder as an input of a run, whose key holds the encoder's revision and not its name."""

    source: str  # Where it is.
    name: str  # As params.yaml writes it, for the tables.

    @property
    def payload(self) -> str:
        return revision(self.source)


def revision(source: str) -> str:
    """What tells this encoder from any other: its commit on the hub, or a digest of its files."""
    if source == HASH:
        return HASH
    if source.startswith(WORDS):
        return WORDS + revision(source.removeprefix(WORDS))
    path = Path(source).expanduser()
    if path.exists():
        return content_key(path)
    if source.startswith(("/", ".", "~")) or source.lower().endswith((".txt", ".vec", ".bin", ".gz")):
        raise UnseenError(f"the model '{source}' does not exist on this machine. Correct its path in params.yaml.")
    return _commit(source)


@functools.cache
def _commit(source: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, "config.json")).parent.name
    except Exception as error:
        raise UnseenError(f"cannot get the model '{source}' ({brief(error)}). {_MEND}") from None


def glove(path: Path) -> Path:
    """One of the four tables of Pennington et al.'s glove.6B, unpacked from Stanford's archive on the hub."""
    from huggingface_hub import hf_hub_download

    if not path.exists():
        try:
            archive = hf_hub_download(*_ARCHIVE)
        except Exception as error:
            raise UnseenError(f"cannot get GloVe ({brief(error)}). Put {path.name} beside params.yaml.") from None
        with zipfile.ZipFile(archive) as files, atomic(path) as scratch, scratch.open("wb") as out:
            shutil.copyfileobj(files.open(path.name), out)
    return path


def file_of(source: str, name: str) -> Path | None:
    """One of a model's files, if it has that file."""
    if (folder := Path(source).expanduser()).exists():
        return folder / name if (folder / name).is_file() else None
    revision(source)
    return _hub_file(source, name)


@functools.cache
def fetch_small_files(source: str) -> None:
    """Those that sentence-transformers reads beside the weights. Offline, it would do without them in silence."""
    for name in _SENTENCE_FILES if file_of(source, "modules.json") else ():
        file_of(source, name)


@functools.cache
def _hub_file(source: str, name: str) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    try:
        cached = try_to_load_from_cache(source, name) or hf_hub_download(source, name)
    except EntryNotFoundError:
        return None
    return Path(cached) if isinstance(cached, str) else None  # The cache also knows which files do not exist.


def load(source: str, task: str = "AutoModel") -> tuple[Any, Any]:
    """The model, for inference, and its tokenizer. No code of the model's own is run."""
    import transformers

    if is_local := (path := Path(source).expanduser()).exists():
        require_safetensors(path)

    def read(name: str, **options: bool) -> tuple[Any, Any]:
        model, loaded = getattr(transformers, task).from_pretrained(
            name, use_safetensors=is_local or None, dtype="float32", output_loading_info=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right", **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise ValueError("its tokenizer's files are missing")
        if task == "AutoModel":
            _check_encoder(model, tokenizer, loaded["missing_keys"])
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return _with_fast_gelu(model).eval(), tokenizer

    return cached_first(source, read)


def require_safetensors(folder: Path) -> None:
    if not any(folder.glob("*.safetensors")):
        raise UnseenError(
            f"the model folder '{folder}' has no .safetensors file, and other formats can run code. "
            "Save the model and its tokenizer there with `save_pretrained`."
        )


def cached_first(source: str, read: Callable[..., Any]) -> Any:
    """What `read` makes of the model. Asking the hub about files that are already here takes seconds."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    revision(source)
    name = str(path) if (path := Path(source).expanduser()).exists() else source
    for offline in (True, False):
        try:
            return read(name, local_files_only=offline, trust_remote_code=False)
        except Exception as error:
            cause = brief(error)
    raise UnseenError(f"cannot load the model '{source}' ({cause}). {_MEND}")


def _check_encoder(model: Any, tokenizer: Any, missing: list[str]) -> None:
    """transformers would fill missing weights at random. No vector comes from a pooler or a separate decoder."""
    unused = "pooler|decoder" if model.config.is_encoder_decoder else "pooler"
    if lacking := sorted(name for name in missing if not re.search(unused, name)):
        raise ValueError(f"it has no weights for {lacking[0]}")
    if model.main_input_name != "input_ids":
        raise ValueError("it does not read text")
    if max(tokenizer.get_vocab().values()) >= len(model.get_input_embeddings().weight):
        raise ValueError("its tokenizer has more tokens than it has vectors")


def _with_fast_gelu(model: Any) -> Any:
    """ALBERT and T5 spell out in Python the GELU that PyTorch has as one operation."""
    from transformers.activations import NewGELUActivation

    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(module, name, torch.nn.GELU("tanh"))
    return model


@functools.cache
def download(source: str) -> None:
    load(source)  # Only loading knows which of a model's files are needed.
    fetch_small_files(source)


def can_download(source: str) -> bool:
    """Whether a model or a table of GloVe is in the hub's cache, or can be had. No weights are downloaded."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        return bool(get_hf_file_metadata(hf_hub_url(*_ARCHIVE)) if GLOVE.fullmatch(source) else revision(source))
    except Exception:
        return False
