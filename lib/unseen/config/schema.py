"""The shape of params.yaml, which also documents each key."""

import re
from dataclasses import field, replace
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator
from pydantic.dataclasses import dataclass

from unseen.errors import suggest

# Level numbers are split once and for all, so that no setting can put a test level into training.
SPLIT_SIZE = 1_000_000
SPLITS = {
    name: range(index * SPLIT_SIZE, (index + 1) * SPLIT_SIZE)
    for index, name in enumerate(("train", "validation", "test"))
}
LEVELS_PER_SEED = 1000  # Seed s is scored on the s-th block of this many levels of its split.
MOST_LEVELS = SPLIT_SIZE  # That one command or call may play.
MOST_REPEATS = 10_000  # Likewise, the episodes or demonstrations of one level.
PROFILES = ("smoke", "laptop", "paper")  # From the least real to the most.
DIFFICULTIES = ("easy", "medium", "hard")
Kind = Literal["controls", "goal", "hazard", "cue"]  # Of hidden rule.
RULE_KINDS: tuple[Kind, ...] = get_args(Kind)
HASH, WORDS = "hash", "words:"  # The sources of an encoder that is not a language model.
# What `unseen` adds to the paper's model.
Component = Literal[
    "joined_action",
    "hidden_own_actions",
    "map_bias",
    "offset_report",
    "stick_breaking",
    "narrow_view",
    "detours",
    "wall_dropout",
    "symmetries",
]
ONE_EXPERIMENT = {"alone": True}  # Settings for one notebook or sweep, which need not suit the other stages.
TEXT_AGENTS = ("random", "no_repeat", "unseen")  # Those not named after an encoder.


def _whole(value: object) -> object:
    """`1e4` is a float in YAML, and a fair way to write a count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _distinct(values: tuple) -> tuple:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


def _rising(values: tuple) -> tuple:
    if list(values) != sorted(set(values)):
        raise ValueError("should list its values once each, from the smallest up")
    return values


def _plain(name: str) -> str:
    """It becomes a folder's name and a table's cell."""
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise ValueError(f"'{name}' should be a short name of letters, digits and hyphens")
    return name


def _distinct_names(value: object) -> object:
    """Before they are put in lower case, when one would silently replace the other."""
    seen: dict[object, object] = {}
    for name in value if isinstance(value, dict) else ():
        if name is None or isinstance(name, bool):
            raise ValueError("a name such as null or true needs quotation marks, or YAML does not read it as text")
        if seen.setdefault(_lower(name), name) != name:
            raise ValueError(f"'{seen[_lower(name)]}' and '{name}' differ only in case. Rename one.")
    return value


def _has_a_word(probe: str) -> str:
    if "{word}" not in probe:
        raise ValueError("needs {word}, where the word goes")
    return probe


def _an_option(text: str) -> str:
    if not text.startswith("--"):
        raise ValueError(f"'{text}' should be one long option of sbatch, such as --partition=gpu")
    return text


Natural = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_whole)]
Amount = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Probability = Annotated[float, Field(strict=True, ge=0, le=1)]
Dropout = Annotated[float, Field(strict=True, ge=0, lt=1)]
Tasks = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_distinct)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=SPLIT_SIZE // LEVELS_PER_SEED)]
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1), AfterValidator(_distinct)]
Rate = Annotated[Amount, Field(gt=0)]
Source = Annotated[str, Field(min_length=1)]
Name = Annotated[str, BeforeValidator(_lower), AfterValidator(_plain)]
Sources = Annotated[dict[Name, Source], BeforeValidator(_distinct_names)]
Probe = Annotated[str, AfterValidator(_has_a_word)]
Names = Annotated[tuple[Name, ...], AfterValidator(_distinct)]
Difficulty = Annotated[Literal["easy", "medium", "hard"], BeforeValidator(_lower)]
Difficulties = Annotated[tuple[Difficulty, ...], AfterValidator(_distinct)]
Components = Annotated[tuple[Annotated[Component, BeforeValidator(_lower)], ...], AfterValidator(_distinct)]
Model = Annotated[Literal["transformer", "paper", "unseen"], BeforeValidator(_lower)]
Models = Annotated[tuple[Model, ...], AfterValidator(_distinct)]
Split = Annotated[Literal["validation", "test"], BeforeValidator(_lower)]
RuleKinds = Annotated[
    tuple[Annotated[Kind, BeforeValidator(_lower)], ...], Field(min_length=1), AfterValidator(_distinct)
]
Levels = Annotated[Count, Field(le=LEVELS_PER_SEED)]
Counts = Annotated[tuple[Count, ...], Field(min_length=2), AfterValidator(_rising)]
Probabilities = Annotated[tuple[Probability, ...], Field(min_length=2), AfterValidator(_rising)]

_CHECKED = ConfigDict(extra="forbid")


@dataclass(frozen=True, config=_CHECKED)
class Data:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    detour_episodes: Natural
    sticky: Probability
    expert: Annotated[Literal["planner", "e3b"], BeforeValidator(_lower)]


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class ModelConfig:
    """What every model has: a transformer, its training sequences and its optimizer."""

    layers: Count
    width: Count
    heads: Count
    dropout: Dropout
    context: Count
    temperature: Amount
    episodes_per_sequence: Annotated[Count, Field(ge=2)]
    burstiness: Probability
    batch: Count
    steps: Count
    learning_rate: Rate
    final_learning_rate: Amount

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class SequenceConfig(ModelConfig):
    """A model that reads its demonstrations, and then its own steps, in order."""

    memory: Count
    reward_tokens: Annotated[bool, Field(strict=True)] = False

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.context <= 2 * self.memory:
            raise ValueError(f"context ({self.context}) must be more than twice memory ({self.memory})")
        return self


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class GlyphConfig(SequenceConfig):
    glyph_width: Count
    actions: Annotated[Count, Field(ge=8, le=255)] = 8


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class Recipe(SequenceConfig):
    """The switches of the paper's architecture. Each default is what the paper does."""

    positions: Annotated[Literal["learned", "alibi"], BeforeValidator(_lower)] = "learned"
    slopes: tuple[Amount, ...] = ()
    local_layers: Natural = 0
    window: Count = 16
    episode_embedding: Annotated[bool, Field(strict=True)] = False
    mlp_ratio: Count = 4
    loss: Annotated[Literal["every_episode", "last_episode"], BeforeValidator(_lower)] = "every_episode"
    muon_rate: Amount = 0.0
    one_level: Annotated[bool, Field(strict=True)] = False
    random_length: Annotated[bool, Field(strict=True)] = False
    replays: Probability = 0.0
    permuted_actions: Probability = 0.0
    permuted_until: Probability = 1.0
    wrong_actions: Probability = 0.0

    @model_validator(mode="after")
    def _uses_its_slopes(self) -> Self:
        if self.slopes and self.positions != "alibi":
            raise ValueError("slopes need `positions: alibi`")
        if len(self.slopes) > self.heads:
            raise ValueError(f"slopes has {len(self.slopes)} values, for {self.heads} heads")
        return self


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class PaperConfig(Recipe, GlyphConfig):
    encoder: Annotated[Literal["nethack", "linear"], BeforeValidator(_lower)] = "nethack"
    view: Annotated[Count, Field(le=5)] = 4
    coordinates: Amount = 0.0
    detours: Probability = 0.0
    relabelled_glyphs: Probability = 0.0


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class PixelConfig(Recipe):
    channels: Count = 16
    shown_steps: Count
    encoder: Annotated[Literal["convolutions", "projection"], BeforeValidator(_lower)] = "convolutions"
    recoloured_frames: Probability = 0.0
    excerpt: Natural = 0
    scrambled_replays: Annotated[bool, Field(strict=True)] = False

    @model_validator(mode="after")
    def _can_recolour(self) -> Self:
        if self.recoloured_frames and self.encoder != "projection":
            raise ValueError("recoloured_frames needs `encoder: projection`")
        return self


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class RetrievalConfig(ModelConfig):
    channels: Count
    neighbours: Annotated[Count, Field(le=100)]
    loyalty: Probability


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class UnseenConfig(GlyphConfig):
    view: Annotated[Count, Field(le=5)]
    reach: Annotated[Count, Field(le=20)]
    wall_dropout: Probability
    without: Components = ()


@dataclass(frozen=True, kw_only=True, config=_CHECKED)
class ObjectConfig(ModelConfig):
    """The transformer with a token for each object."""

    glyph_width: Count
    mlp_ratio: Count
    muon_rate: Amount
    shots: Count
    relabelled_glyphs: Probability

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.layers < 3 or self.layers % 2 == 0:
            raise ValueError("layers should be 3, 5, 7 or so on: every other layer reads the demonstrations")
        if self.glyph_width >= self.width:
            raise ValueError(f"glyph_width ({self.glyph_width}) must be less than width ({self.width})")
        if self.shots >= self.episodes_per_sequence:
            raise ValueError("episodes_per_sequence must be more than shots, since the other episodes are scored")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Evaluation:
    tasks: Tasks
    split: Split
    levels: Levels
    episodes: Count
    sticky: Probability


_TRANSFORMER = PaperConfig(
    layers=2,
    width=64,
    heads=2,
    glyph_width=3,
    dropout=0.0,
    context=16384,
    memory=5000,
    temperature=1.0,
    episodes_per_sequence=2,
    burstiness=1.0,
    batch=4,
    steps=1200,
    learning_rate=3e-3,
    final_learning_rate=1e-4,
    encoder="linear",
    coordinates=0.7,
    episode_embedding=True,
    positions="alibi",
    local_layers=1,
    window=4,
    mlp_ratio=2,
    loss="last_episode",
    muon_rate=0.02,
    permuted_actions=0.5,
    permuted_until=0.3,
    relabelled_glyphs=0.5,
    wrong_actions=0.5,
    replays=0.4,
    detours=0.9,
)


@dataclass(frozen=True, config=_CHECKED)
class Headline:
    data: Data
    paper: PaperConfig
    unseen: UnseenConfig
    evaluation: Evaluation
    agents: Sources
    dataset: str
    # The rest have defaults, for a params.yaml of release 0.1.0.
    transformer: PaperConfig = _TRANSFORMER
    context_controls: Models = ("transformer", "unseen")
    models: Sources = field(default_factory=dict)


@dataclass(frozen=True, config=_CHECKED)
class MiniHackData(Data):
    tries: Count
    surveyed_levels: Levels


@dataclass(frozen=True, config=_CHECKED)
class MiniHackEvaluation(Evaluation):
    step_limit: Count
    limited_tasks: Annotated[tuple[str, ...], AfterValidator(_distinct)]


@dataclass(frozen=True, config=_CHECKED)
class Curves:
    shots: Annotated[tuple[Natural, ...], AfterValidator(_rising)]
    training_levels: Levels
    training_episodes: Count
    snapshots: Annotated[Count, Field(le=100)] = 12

    @model_validator(mode="after")
    def _has_the_baselines_shots(self) -> Self:
        if self.shots[:2] != (0, 1):
            raise ValueError("shots must start with 0 and 1, at which the agents are compared with BC-0 and BC-1")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Stochasticity:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    sticky: Probabilities


@dataclass(frozen=True, config=_CHECKED)
class ModelSizes:
    layers: tuple[Count, ...]
    width: Annotated[tuple[Count, ...], Field(min_length=2)]
    heads: tuple[Count, ...]

    @model_validator(mode="after")
    def _are_sizes(self) -> Self:
        if not len(self.layers) == len(self.width) == len(self.heads):
            raise ValueError("layers, width and heads need a value each for every size")
        if any(width % heads for width, heads in zip(self.width, self.heads, strict=True)):
            raise ValueError("each width must be a multiple of its heads")
        _rising(tuple(layers * width**2 for layers, width in zip(self.layers, self.width, strict=True)))
        return self


_RECIPE = (
    ("encoder", "glyph_width", "view", "coordinates", "heads", "mlp_ratio"),
    ("positions", "slopes", "local_layers", "window", "memory"),
    ("loss", "episode_embedding", "random_length", "muon_rate", "learning_rate"),
    ("permuted_actions", "permuted_until"),
    ("wrong_actions",),
)


@dataclass(frozen=True, config=_CHECKED)
class Ablations:
    model: Model
    steps: Count
    context: Count
    episodes_per_sequence: Annotated[Count, Field(ge=2)]
    tasks: Tasks
    burstiness: Probabilities
    stochasticity: Stochasticity
    dataset_size: Counts
    model_size: ModelSizes
    task_diversity: Annotated[tuple[Tasks, ...], Field(min_length=1)]
    architecture: Annotated[Components, Field(min_length=1)]
    custom: dict[str, Annotated[tuple[Any, ...], Field(min_length=2)]] = field(default_factory=dict)
    zero_shot_levels: Levels = 4
    more_seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)] = ()
    recipe: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = _RECIPE
    architecture_steps: Natural = 0
    diversity_seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)] = ()


@dataclass(frozen=True, config=_CHECKED)
class FailureModes:
    model: Model
    tasks: Tasks
    episodes: Count


@dataclass(frozen=True, config=_CHECKED)
class Lookup:
    levels: Levels
    off_path: Count
    wrong_actions: Probability
    sticky: Probability


@dataclass(frozen=True, config=_CHECKED)
class MiniHack:
    data: MiniHackData
    paper: PaperConfig
    unseen: UnseenConfig
    evaluation: MiniHackEvaluation
    curves: Curves
    ablations: Ablations
    failure_modes: FailureModes
    lookup: Lookup
    transformer: PaperConfig = replace(  # For a params.yaml of release 0.1.0.
        _TRANSFORMER,
        memory=1000,
        episodes_per_sequence=3,
        steps=1000,
        one_level=True,
        random_length=True,
        relabelled_glyphs=0.0,
        permuted_until=0.5,
    )


@dataclass(frozen=True, config=_CHECKED)
class RulesData:
    rules: Count = 192
    episodes: Annotated[Count, Field(le=SPLIT_SIZE)] = 3072


@dataclass(frozen=True, config=_CHECKED)
class RulesEvaluation:
    split: Split = "test"
    rules: Count = 6
    levels: Count = 10
    shots: Annotated[tuple[Natural, ...], Field(min_length=1), AfterValidator(_rising)] = (0, 1, 2, 4, 8)

    @property
    def block(self) -> int:
        """The levels of one rule: those that are played, and then a pool from which demonstrations are drawn."""
        return self.levels + 2 * self.shots[-1] + 2

    @model_validator(mode="after")
    def _has_levels(self) -> Self:
        if self.rules * self.block > LEVELS_PER_SEED:
            raise ValueError(f"rules × (levels + 2 × the most shots + 2) must be at most {LEVELS_PER_SEED}")
        return self


@dataclass(frozen=True, config=_CHECKED)
class RuleCounts:
    kinds: RuleKinds = ("controls", "goal")
    rules: Counts = (2, 6, 12, 48)


@dataclass(frozen=True, config=_CHECKED)
class Rules:
    """Every key has a default, for a params.yaml of release 0.1.0."""

    kinds: RuleKinds = RULE_KINDS
    data: RulesData = field(default_factory=RulesData)
    transformer: ObjectConfig = ObjectConfig(
        layers=3,
        width=64,
        heads=4,
        glyph_width=24,
        mlp_ratio=2,
        dropout=0.0,
        context=1000,
        temperature=0.5,
        episodes_per_sequence=12,
        shots=8,
        burstiness=0.0,
        relabelled_glyphs=0.5,
        batch=8,
        steps=1500,
        learning_rate=3e-3,
        final_learning_rate=1e-4,
        muon_rate=0.01,
    )
    steps_alone: Count = 400
    unseen: UnseenConfig = UnseenConfig(
        layers=1,
        width=64,
        heads=4,
        glyph_width=8,
        dropout=0.0,
        context=4096,
        memory=32,
        temperature=1.0,
        episodes_per_sequence=9,
        burstiness=0.0,
        batch=8,
        steps=500,
        learning_rate=3e-3,
        final_learning_rate=1e-4,
        view=5,
        reach=2,
        wall_dropout=0.0,
        without=("symmetries",),
    )
    evaluation: RulesEvaluation = field(default_factory=RulesEvaluation)
    counts: RuleCounts = field(default_factory=RuleCounts)
    agents: Sources = field(default_factory=dict)

    @model_validator(mode="after")
    def _fills_its_sequences(self, info: ValidationInfo) -> Self:
        if info.context != ONE_EXPERIMENT and (self.evaluation.shots[0] or not self.evaluation.shots[-1]):
            raise ValueError("evaluation.shots must have 0, which is a control, and a larger number")
        needed = max(self.transformer.episodes_per_sequence, self.unseen.episodes_per_sequence)
        if self.data.episodes < needed * (rules := max(self.data.rules, self.counts.rules[-1])):
            raise ValueError(f"data.episodes must be at least {needed * rules}, to fill a sequence of every rule")
        return self


@dataclass(frozen=True, config=_CHECKED)
class OnPolicy:
    """PPO's settings, for either kind of learned expert."""

    steps: Count
    games: Count
    horizon: Count
    epochs: Count
    minibatches: Count
    learning_rate: Rate
    discount: Probability
    trace: Probability
    entropy: Amount

    @model_validator(mode="after")
    def _fills_its_batches(self) -> Self:
        if self.games * self.horizon % self.minibatches or self.games * self.horizon < 2 * self.minibatches:
            raise ValueError("games × horizon must be a multiple of minibatches, and at least twice it")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Ppo(OnPolicy):
    channels: Annotated[tuple[Count, ...], Field(min_length=1, max_length=6)]


@dataclass(frozen=True, config=_CHECKED)
class E3b(OnPolicy):
    glyph_width: Count
    width: Count
    bonus: Amount
    ridge: Rate


@dataclass(frozen=True, config=_CHECKED)
class ProcgenExperts:
    kind: Annotated[Literal["planner", "ppo"], BeforeValidator(_lower)]
    surveyed_levels: Levels
    ppo: Ppo


@dataclass(frozen=True, config=_CHECKED)
class ProcgenData:
    tasks: Tasks
    levels: Annotated[Count, Field(le=SPLIT_SIZE)]
    episodes: Annotated[Count, Field(ge=2)]
    sticky: Probability
    step_limit: Count


@dataclass(frozen=True, config=_CHECKED)
class ProcgenEvaluation(Evaluation):
    step_limit: Count
    shots: Annotated[tuple[Natural, ...], AfterValidator(_rising)]
    training_levels: Levels
    stickier: Probability = 0.3


_PIXEL_TRANSFORMER = PixelConfig(
    layers=2,
    width=128,
    heads=2,
    dropout=0.0,
    context=16384,
    shown_steps=1000,
    memory=64,
    temperature=1.0,
    episodes_per_sequence=2,
    burstiness=1.0,
    batch=4,
    steps=800,
    learning_rate=3e-3,
    final_learning_rate=1e-4,
    encoder="projection",
    episode_embedding=True,
    positions="alibi",
    local_layers=1,
    window=4,
    mlp_ratio=2,
    loss="last_episode",
    muon_rate=0.02,
    one_level=True,
    excerpt=48,
    permuted_actions=1.0,
    recoloured_frames=1.0,
    wrong_actions=0.93,
    replays=0.6,
    scrambled_replays=True,
)


@dataclass(frozen=True, config=_CHECKED)
class Procgen:
    experts: ProcgenExperts
    data: ProcgenData
    paper: PixelConfig
    unseen: RetrievalConfig
    evaluation: ProcgenEvaluation
    transformer: PixelConfig = _PIXEL_TRANSFORMER  # For a params.yaml of release 0.1.0.

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.evaluation.shots[:2] != (0, 1):
            raise ValueError("evaluation.shots must start with 0 and 1, where BC-0 and BC-1 are compared")
        models = self.paper, self.unseen, self.transformer
        if self.data.levels < (most := max(each.episodes_per_sequence for each in models)):
            raise ValueError(f"data.levels must be at least {most}, to fill a sequence")
        return self


@dataclass(frozen=True, config=_CHECKED)
class TextAgent:
    algorithm: Annotated[Literal["td", "actor_critic"], BeforeValidator(_lower)]
    reader: Annotated[Literal["mean", "gru"], BeforeValidator(_lower)]
    phrases: Count
    width: Count
    at_once: Count
    learning_rate: Rate
    discount: Probability
    clip: Rate
    temperature: Amount
    batch: Count
    replay: Count
    target_every: Count
    horizon: Count
    entropy: Amount


@dataclass(frozen=True, config=_CHECKED)
class Finetuning:
    encoders: Names
    once: Names
    seeds: Seeds
    learning_rate: Rate
    bursts: Count
    once_bursts: Count
    updates: Count
    batch: Count
    sweep: Annotated[tuple[Rate, ...], AfterValidator(_distinct)]
    lora_rank: Natural
    lora_learning_rate: Rate
    anchor: Amount
    regularizers: Sources = field(default_factory=dict)
    once_seeds: Count = 1
    continuous_batch: Natural = 0
    continuous_refresh: Count = 25


@dataclass(frozen=True, config=_CHECKED)
class Sampled:
    games: Annotated[Count, Field(le=1000)] = 10
    episodes: Count = 50
    at_once: Count = 5
    more_seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)] = ()

    @model_validator(mode="after")
    def _has_two_rounds(self) -> Self:
        if self.episodes <= self.at_once:
            raise ValueError(f"episodes ({self.episodes}) must be more than at_once ({self.at_once})")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Search:
    factors: Annotated[tuple[Rate, ...], AfterValidator(_distinct)] = ()
    seeds: Seeds = (100,)


@dataclass(frozen=True, config=_CHECKED)
class TextUnseen:
    encoder: Name
    episodes: Count
    discount: Probability
    patience: Probability
    analogy: Amount
    generated_games: Annotated[Count, Field(ge=len(DIFFICULTIES))]


@dataclass(frozen=True, config=_CHECKED)
class Paraphrase:
    model: Source
    prompt: str

    @model_validator(mode="after")
    def _has_a_gap(self) -> Self:
        if "{text}" not in self.prompt and "{words}" not in self.prompt:
            raise ValueError("prompt needs {text} or {words}, where the phrase goes")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Checks:
    encoder: Name
    seeds: Seeds
    actor_critic: Difficulties
    actor_critic_rate: Rate
    actor_critic_clip: Rate
    gru: Difficulties
    temperatures: Annotated[tuple[Amount, ...], AfterValidator(_distinct)]


@dataclass(frozen=True, config=_CHECKED)
class Games:
    source: Annotated[Literal["benchmark", "generated"], BeforeValidator(_lower)]
    engine: Annotated[Literal["simulator", "textworld"], BeforeValidator(_lower)]
    difficulties: Annotated[Difficulties, Field(min_length=1)]
    per_split: Annotated[Count, Field(le=5)]
    steps: Count
    compared_steps: Count


@dataclass(frozen=True, config=_CHECKED)
class Twc:
    games: Games
    focus: Difficulty
    seeds: Seeds
    episodes: Count
    evaluation_episodes: Count
    models: Sources
    encoders: Annotated[Names, Field(min_length=1)]
    reworded: Names
    agent: TextAgent
    finetuning: Finetuning
    unseen: TextUnseen
    paraphrase: Paraphrase
    substitution: Probability
    probe: Probe
    checks: Checks
    agents: Sources = field(default_factory=dict)
    sampled: Sampled = field(default_factory=Sampled)
    search: Search = field(default_factory=Search)

    @property
    def sampled_seeds(self) -> list[int]:
        return list(dict.fromkeys([*self.seeds, *self.sampled.more_seeds]))

    @model_validator(mode="after")
    def _agrees(self, info: ValidationInfo) -> Self:
        tuned = (*self.finetuning.encoders, *self.finetuning.once)
        alone = info.context == ONE_EXPERIMENT
        for key, names, among, choices in (
            ("encoders", self.encoders, "twc.models", self.models),
            ("unseen.encoder", [self.unseen.encoder], "twc.models", self.models),
            ("reworded", self.reworded, "twc.encoders", self.encoders),
            ("finetuning", tuned, "twc.encoders", self.encoders),
            ("checks.encoder", [self.checks.encoder], "twc.encoders", self.encoders),
            ("focus", [self.focus], "twc.games.difficulties", self.games.difficulties),
        ):
            for name in names:
                if alone and among == "twc.encoders":
                    among, choices = "twc.models", self.models
                if name not in choices and not (alone and key == "focus"):
                    raise ValueError(f"{key}: '{name}' is not in {among}. {suggest(name, choices)}")
        if taken := set(self.models) & set(TEXT_AGENTS):
            raise ValueError(f"models: '{taken.pop()}' is the name of another agent")
        if len(set(tuned)) < len(tuned):
            raise ValueError("finetuning: an encoder is in both `encoders` and `once`")
        for name in tuned:
            if self.models[name] == HASH or self.models[name].startswith(WORDS):
                raise ValueError(f"finetuning: '{name}' is not a language model")
        if not alone and not set(self.finetuning.seeds) <= set(self.seeds):
            raise ValueError("finetuning.seeds: each should be in twc.seeds, to be paired with a fixed run")
        if not alone and self.search.factors and set(self.search.seeds) & set(self.sampled_seeds):
            raise ValueError("search.seeds: none should be a seed of the study, or a verdict would use its games")
        if self.episodes <= self.agent.at_once:
            raise ValueError(f"episodes ({self.episodes}) must be more than agent.at_once ({self.agent.at_once})")
        return self


@dataclass(frozen=True, config=_CHECKED)
class Bursts:
    encoder: Name
    learning_rate: Rate
    bursts: Count
    updates: Count
    batch: Count


@dataclass(frozen=True, config=_CHECKED)
class JerichoUnseen:
    encoder: Name
    steps: Count
    episode_steps: Count
    breadth: Amount
    trust: Amount
    total_steps: Count = 800_000
    other_seeds: Natural = 0


@dataclass(frozen=True, config=_CHECKED)
class Jericho:
    games: Annotated[tuple[Source, ...], Field(min_length=1), AfterValidator(_distinct)]
    steps: Count
    other_steps: Count
    episode_steps: Count
    encoders: Names
    agent: TextAgent
    compared: Bursts
    probed: Bursts
    unseen: JerichoUnseen
    tsne_seeds: Count
    probe: Probe
    words: tuple[Source, ...] = ("bloody axe", "kitchen", "egg", "chicken", "nest")
    more_seeds: Annotated[tuple[Seed, ...], AfterValidator(_distinct)] = ()
    also_tuned: Names = ()
    also_seeds: Count = 3
    perturbed_episodes: Natural = 0


@dataclass(frozen=True, config=_CHECKED)
class Slurm:
    nodes: Count = 1
    gpus: Natural = 8
    cores: Count = 8
    shards: Annotated[Count, Field(le=1000)] = 32
    options: tuple[Annotated[str, AfterValidator(_an_option)], ...] = ()


@dataclass(frozen=True, config=_CHECKED)
class Compute:
    device: Annotated[Literal["cpu", "cuda", "auto"], BeforeValidator(_lower)] = "cpu"
    precision: Annotated[Literal["float32", "bfloat16", "auto"], BeforeValidator(_lower)] = "auto"
    compile: Annotated[bool, Field(strict=True)] = False
    tokens_at_once: Natural = 0
    loaders: Natural = 0
    ranks: Natural = 1
    scheduler: Annotated[Literal["local", "slurm", "auto"], BeforeValidator(_lower)] = "local"
    slurm: Slurm = field(default_factory=Slurm)


@dataclass(frozen=True, config=_CHECKED)
class Params:
    profile: str
    seeds: Seeds
    workers: Natural
    compute: Compute
    e3b: E3b
    headline: Headline
    minihack: MiniHack
    procgen: Procgen
    twc: Twc
    jericho: Jericho
    rules: Rules = field(default_factory=Rules)

    @model_validator(mode="after")
    def _names_models(self) -> Self:
        jericho, models = self.jericho, self.twc.models
        named = {f"{key}.encoder": [getattr(jericho, key).encoder] for key in ("compared", "probed", "unseen")}
        for key, names in (named | {"encoders": jericho.encoders, "also_tuned": jericho.also_tuned}).items():
            for name in names:
                if name not in models:
                    raise ValueError(f"jericho.{key}: '{name}' is not in twc.models. {suggest(name, models)}")
                if key.startswith(("compared", "probed", "also")) and (
                    models[name] == HASH or models[name].startswith(WORDS)
                ):
                    raise ValueError(f"jericho.{key}: '{name}' is not a language model")
        return self
