"""Perturbations of text at test time: paraphrase by a language model, and substitution from WordNet."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unseen.fingerprints import code_fingerprint, fingerprint
from unseen.pipeline.devices import device
from unseen.pipeline.jobs import Job
from unseen.text import hub
from unseen.text.meaning import keeps_meaning
from unseen.text.memo import Memo, fill_jobs
from unseen.text.settings import Paraphrase
from unseen.text.substitution import substitute

PERTURBATIONS = ("paraphrase", "substitution")
_BATCH = 96
_CLOSE = 1e-3  # Between two logits. A batch's rounding moves one by far less, so it cannot overturn a wider lead.


@functools.lru_cache(maxsize=1)
def _load(source: str, revision: str) -> tuple[Any, Any]:
    return hub.load(source, "AutoModelForSeq2SeqLM")


class Paraphraser:
    """Greedy decoding, always in float32. A phrase gets the paraphrase that it would get alone.

    If that says something else, the phrase stays as it is.
    """

    def __init__(self, settings: Paraphrase, cache: Path) -> None:
        self._settings, self._revision = settings, hub.revision(settings.model)
        name = fingerprint(self._revision, settings.prompt, code_fingerprint(__name__))
        self.memo = Memo(cache / "paraphrases" / name, self._compute)
        self._known: dict[str, str] = {}

    def __call__(self, phrase: str) -> str:
        if phrase not in self._known:
            written = self.memo.get([prompt_input(phrase, self._settings.prompt)])[0].decode()
            self._known[phrase] = written if keeps_meaning(phrase, written) else phrase
        return self._known[phrase]

    @torch.no_grad()
    def _compute(self, phrases: Sequence[str]) -> list[bytes]:
        model, tokenizer = _load(self._settings.model, self._revision)
        prompt = self._settings.prompt
        prompts = [prompt.replace("{words}", _bare(each)).replace("{text}", each) for each in phrases]
        limits = [11 + len(ids) for ids in tokenizer(list(phrases)).input_ids]
        inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(device())
        leads: list[Tensor] = []  # At each step, of each phrase's best token over its second best.

        def note_leads(written: Tensor, logits: Tensor) -> Tensor:
            leads.append(-logits.topk(2).values.diff()[:, 0])
            return logits

        options = {"min_length": 0, "num_beams": 1, "do_sample": False, "forced_eos_token_id": None}
        written = model.to(device()).generate(
            **inputs, max_new_tokens=max(limits), logits_processor=[note_leads], **options
        )
        texts = []
        for phrase, tokens, own_leads, limit in zip(phrases, written, torch.stack(leads, 1), limits, strict=True):
            if len(phrases) > 1 and own_leads[:limit].min() < _CLOSE:
                texts += self._compute([phrase])
            else:
                texts.append(
                    (tokenizer.decode(tokens[: 1 + limit], skip_special_tokens=True).strip() or phrase).encode()
                )
        return texts


def prompt_input(phrase: str, prompt: str) -> str:
    """What the prompt takes of a phrase, and so its key in the cache. A command often shares it with its answer."""
    return phrase if "{text}" in prompt else _bare(phrase)


def _bare(phrase: str) -> str:
    """Without articles and "you". Given a whole sentence, Flan-T5 copies it."""
    return " ".join(re.sub(r"\b(?:an?|the|you)\b", "", phrase.lower()).split()) or phrase


@dataclass(frozen=True)
class Perturbations:
    paraphrase: Paraphrase
    substitution: float
    cache: Path

    @property
    def payload(self) -> list[object]:
        return [hub.revision(self.paraphrase.model), self.paraphrase.prompt, self.substitution]

    def by(self, perturbation: str) -> Callable[[str], str]:
        if perturbation == "paraphrase":
            return self._paraphraser()
        return functools.partial(substitute, rate=self.substitution)

    def variants(self, phrases: Iterable[str]) -> set[str]:
        perturbs = list(map(self.by, PERTURBATIONS))
        return {perturb(phrase) for phrase in phrases for perturb in perturbs}

    def jobs(self, phrases: Iterable[str]) -> dict[Path, Job]:
        """They paraphrase each phrase once, and keep it on disk."""
        return fill_jobs(self._paraphraser, {prompt_input(each, self.paraphrase.prompt) for each in phrases}, _BATCH)

    def prepare(self, phrases: Iterable[str]) -> None:
        """Paraphrase these in batches now, in this process."""
        memo = self._paraphraser().memo
        missing = memo.missing({prompt_input(each, self.paraphrase.prompt) for each in phrases})
        missing.sort(key=lambda phrase: (len(phrase), phrase))
        for start in range(0, len(missing), _BATCH):
            memo.fill(missing[start : start + _BATCH])

    def _paraphraser(self) -> Paraphraser:
        return _shared(self.paraphrase, hub.revision(self.paraphrase.model), self.cache)


@functools.cache
def _shared(settings: Paraphrase, revision: str, cache: Path) -> Paraphraser:
    return Paraphraser(settings, cache)
