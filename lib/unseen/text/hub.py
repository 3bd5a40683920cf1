"""Pretrained models, by Hugging Face name or from a local folder."""

import functools
import hashlib
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

import torch

from unseen.config.schema import HASH, WORDS
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.files import atomic, checksum

_MEND = "Check its name in params.yaml and your connection to huggingface.co, or give the path of a local copy there."


@functools.cache
def revision(source: str) -> str:
    """What tells this model from any other: its commit on the hub, or a digest of its files."""
    path = Path(source).expanduser()
    if path.exists():
        digest = hashlib.blake2b(digest_size=20)
        for file in [path] if path.is_file() else sorted(filter(Path.is_file, path.iterdir())):
            digest.update(bytes.fromhex(checksum(file)))
        return digest.hexdigest()
    if source.startswith(("/", ".", "~")) or source.endswith(".txt"):
        raise UnseenError(f"the model '{source}' does not exist on this machine. Correct its path in params.yaml.")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, "config.json")).parent.name
    except Exception as error:
        raise UnseenError(f"cannot get the model '{source}' ({_brief(error)}). {_MEND}") from None


def glove(path: Path) -> Path:
    """One of the four tables of Pennington et al.'s glove.6B, unpacked from Stanford's archive on the hub."""
    from huggingface_hub import hf_hub_download

    if not path.exists():
        try:
            archive = hf_hub_download("stanfordnlp/glove", "glove.6B.zip")
        except Exception as error:
            raise UnseenError(f"cannot get GloVe ({_brief(error)}). Put {path.name} beside params.yaml.") from None
        with zipfile.ZipFile(archive) as files, atomic(path) as scratch, scratch.open("wb") as out:
            shutil.copyfileobj(files.open(path.name), out)
    return path


def load(source: str, task: str = "AutoModel") -> tuple[Any, Any]:
    """The model, for inference, and its tokenizer. No code of the model's own is run."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    revision(source)
    path = Path(source).expanduser()
    if path.exists() and not any(path.glob("*.safetensors")):
        raise UnseenError(
            f"the model folder '{source}' has no .safetensors file, and other formats can run code. "
            "Save the model and its tokenizer there with `save_pretrained`."
        )
    name, safe = (str(path), True) if path.exists() else (source, None)
    for offline in (True, False):  # Asking the hub about files that are already here takes seconds.
        try:
            options = {"local_files_only": offline, "trust_remote_code": False}
            model = getattr(transformers, task).from_pretrained(name, use_safetensors=safe, dtype="float32", **options)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right", **options)
            if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
                raise ValueError("its tokenizer's files are missing")
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
            return _with_fast_gelu(model).eval(), tokenizer
        except Exception as error:
            cause = _brief(error)
    raise UnseenError(f"cannot load the model '{source}' ({cause}). {_MEND}")


def _with_fast_gelu(model: Any) -> Any:
    """ALBERT and T5 spell out in Python the GELU that PyTorch has as one operation."""
    from transformers.activations import NewGELUActivation

    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(module, name, torch.nn.GELU("tanh"))
    return model


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def cache_path(workspace: Workspace) -> Path:
    """Outside DVC's view: any stage may add to it."""
    return workspace.root / ".cache"


def located(workspace: Workspace, source: str) -> str:
    """A relative path in params.yaml starts from the workspace, wherever a notebook runs. GloVe is downloaded."""
    prefix = WORDS * source.startswith(WORDS)
    path = workspace.root / source.removeprefix(prefix)
    if not path.exists() and re.fullmatch(rf"{WORDS}glove\.6B\.(50|100|200|300)d\.txt", source):
        path = glove(cache_path(workspace) / path.name)
    return f"{prefix}{path}" if source != HASH and path.exists() else source
