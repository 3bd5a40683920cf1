"""An example of a prompted language model as a text agent. docs/how-to/text-agent.md explains it."""

from collections import Counter
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

PROMPT = """You are playing a text adventure. Explore, and put each thing where it belongs.
{description}
{inventory}
{history}
Which command do you type next?"""


class Prompted:
    """Asks a language model for its next command, and takes the admissible one that the model finds most likely."""

    def __init__(self, model: str = "google/flan-t5-small") -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(model).eval()  # In eval mode, episodes share its weights.
        self.sent: list[str] = []  # Each episode plays a fresh copy of the agent, so this starts empty.

    def act(self, turn: Any, rng: np.random.Generator) -> int:
        history = f"You typed: {self.sent[-1]}. The game said: {turn.observation}" if self.sent else ""
        prompt = PROMPT.format(description=turn.description, inventory=turn.inventory, history=history)
        repeats = Counter(self.sent)  # A small model would otherwise send its favourite command for ever.
        choice = int(np.argmax(self.likelihoods(prompt, turn.commands) - [repeats[each] for each in turn.commands]))
        self.sent.append(turn.commands[choice])
        return choice

    @torch.no_grad()
    def likelihoods(self, prompt: str, commands: tuple[str, ...]) -> np.ndarray:
        """The mean log-probability of each command's tokens, as an answer to the prompt."""
        asked = self.model.get_encoder()(**self.tokenizer(prompt, return_tensors="pt")).last_hidden_state
        answers = self.tokenizer(list(commands), padding=True, return_tensors="pt")
        logits = self.model(encoder_outputs=(asked.expand(len(commands), -1, -1),), labels=answers.input_ids).logits
        of_tokens = logits.log_softmax(-1).gather(-1, answers.input_ids[..., None])[..., 0]
        return ((of_tokens * answers.attention_mask).sum(1) / answers.attention_mask.sum(1)).numpy()
