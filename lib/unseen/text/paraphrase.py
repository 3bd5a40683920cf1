"""Paraphrase by a sequence-to-sequence model, greedy and so repeatable, and kept on disk."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

import torch

from unseen.config.schema import Paraphrase
from unseen.pipeline.devices import device
from unseen.provenance import code_fingerprint, fingerprint
from unseen.text import hub
from unseen.text.memo import Memo

_load = functools.lru_cache(maxsize=1)(hub.load)


class Paraphraser:
    def __init__(self, settings: Paraphrase, cache: Path) -> None:
        self._settings = settings
        name = fingerprint(hub.revision(settings.model), settings.prompt, code_fingerprint(__name__))
        self.memo = Memo(cache / "paraphrases", name, self._compute)
        self._known: dict[str, str] = {}

    def __call__(self, phrase: str) -> str:
        if phrase not in self._known:
            self._known[phrase] = self.memo.get([phrase])[0].decode()
        return self._known[phrase]

    @torch.no_grad()
    def _compute(self, phrases: Sequence[str]) -> list[bytes]:
        model, tokenizer = _load(self._settings.model, "AutoModelForSeq2SeqLM")
        prompt = self._settings.prompt
        prompts = [prompt.replace("{words}", _bare(each)).replace("{text}", each) for each in phrases]
        limit = 8 + max(map(len, tokenizer(list(phrases)).input_ids))
        inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(device())
        written = model.to(device()).generate(
            **inputs, max_new_tokens=limit, min_length=0, num_beams=1, do_sample=False
        )
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)
        return [(text.strip() or phrase).encode() for text, phrase in zip(texts, phrases, strict=True)]


def _bare(phrase: str) -> str:
    """Without articles and "you". Given a whole sentence, Flan-T5 copies it."""
    return " ".join(re.sub(r"\b(?:an?|the|you)\b", "", phrase.lower()).split()) or phrase
