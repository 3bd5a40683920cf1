"""What a workspace gives to text runs: its models, its perturbations, its cache and its precision."""

from dataclasses import replace
from pathlib import Path

from unseen.config.custom import find_root
from unseen.config.loading import load_params
from unseen.envs.downloads import data_root
from unseen.errors import UnseenError, suggest
from unseen.pipeline.workspace import Workspace
from unseen.provenance import TEMPLATE
from unseen.text import hub
from unseen.text.perturbations import Perturbations
from unseen.text.settings import HASH, WORDS, is_language_model


def current_workspace() -> Workspace:
    """The one around the current folder. Outside one, the default params serve, with the user's cache folder."""
    return Workspace.open() if find_root() else Workspace(data_root(), load_params(TEMPLATE / "params.yaml"))


def cache_path(workspace: Workspace) -> Path:
    """Outside DVC's view: any stage may add to it."""
    return workspace.root / ".cache"


def precision_of(workspace: Workspace) -> str:
    return workspace.executor.precision(language_model=True)


def check_encoder(workspace: Workspace, encoder: str, finetuned: bool = False) -> str:
    """The source that params.yaml gives to this name, which must be a language model if it is to be `finetuned`."""
    if encoder not in (models := {HASH: HASH} | workspace.params.twc.models):
        raise UnseenError(f"encoder: '{encoder}' is not in twc.models. {suggest(encoder, models)}")
    if finetuned and not is_language_model(models[encoder]):
        raise UnseenError(f"'{encoder}' is not a language model, so it cannot be fine-tuned.")
    return models[encoder]


def model_of(workspace: Workspace, encoder: str) -> hub.Model:
    """`encoder` is a name in `twc.models`."""
    source = check_encoder(workspace, encoder)
    return hub.Model(located(workspace, source), source)


def perturbations_of(workspace: Workspace) -> Perturbations:
    twc = workspace.params.twc
    paraphrase = replace(twc.paraphrase, model=located(workspace, twc.paraphrase.model))
    return Perturbations(paraphrase, twc.substitution, cache_path(workspace))


def is_at_hand(workspace: Workspace, source: str) -> bool:
    """Whether a model or a file of word vectors is here, or can be downloaded."""
    return (workspace.root / source).exists() or (cache_path(workspace) / source).exists() or hub.can_download(source)


def located(workspace: Workspace, source: str) -> str:
    """A relative path in params.yaml starts from the workspace, wherever a notebook runs. GloVe is downloaded.

    For Slurm, so is a model: its nodes may have no network.
    """
    if source == HASH:
        return source
    prefix, name = WORDS * source.startswith(WORDS), source.removeprefix(WORDS)
    if (path := workspace.root / name).exists():
        return f"{prefix}{path}"
    if prefix and hub.GLOVE.fullmatch(name):
        return f"{prefix}{hub.glove(cache_path(workspace) / name)}"
    if workspace.executor.uses_slurm:
        hub.download(name)
    return source
