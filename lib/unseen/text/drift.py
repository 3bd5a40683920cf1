"""Semantic degeneration as numbers: how an encoder's vectors for a list of words move, and how they are stored."""

import functools
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.stats import spearmanr

from unseen.errors import UnseenError
from unseen.files import atomic
from unseen.text.wordnet import wordnet

# Chosen before any run, and model-labelled. The first four groups are of the games' world, and the rest are not.
_GROUPS = {
    "clothes": "shirt dress scarf jacket trousers sock glove hat belt blouse sweater skirt coat shoe boot",
    "food": "apple onion sugar flour cheese bread potato carrot butter milk egg chicken rice banana tomato",
    "furniture": "shelf cupboard wardrobe sofa bed chair desk drawer cabinet bench stool dresser bookcase couch table",
    "kitchenware": "spoon fork knife saucepan kettle bowl cup teapot ladle whisk mug oven dishwasher stove toaster",
    "animals": "dog cat horse cow sheep lion tiger eagle sparrow salmon frog snake rabbit wolf spider",
    "vehicles": "car truck bus bicycle airplane boat ship tractor helicopter taxi canoe wagon van tram motorcycle",
    "tools": "hammer axe saw shovel chisel wrench drill pliers sword dagger spear rake hoe screwdriver crowbar",
    "landscape": "mountain river lake forest valley desert ocean hill cave island beach cliff meadow swamp canyon",
}
GROUP_OF = {word: group for group, words in _GROUPS.items() for word in words.split()}
WORDS = list(GROUP_OF)
NEIGHBOURS = 10
_FORMAT, _VERSION = "unseen-vectors", 1


class WordVectors(NamedTuple):
    """What a file of `save_vectors` holds. Each array of `vectors` is (words, width), in float32."""

    words: list[str]
    vectors: dict[str, np.ndarray]
    origin: dict[str, Any]


def save_vectors(path: Path, words: Sequence[str], vectors: Mapping[str, np.ndarray], **origin: Any) -> None:
    """Store named arrays, each with a row for each word, as float16 safetensors. `origin` is any JSON."""
    if wrong := [name for name, array in vectors.items() if len(array) != len(words)]:
        raise UnseenError(f"the vectors of {wrong[0]} do not have a row for each of the {len(words)} words.")
    header = {"format": _FORMAT, "version": _VERSION, "words": list(words), "names": list(vectors), "origin": origin}
    arrays = {name: np.ascontiguousarray(array, "float16") for name, array in vectors.items()}
    with atomic(path) as scratch:
        # safetensors writes several metadata entries in a random order. With one, equal vectors give an equal file.
        scratch.write_bytes(save(arrays, {"unseen": json.dumps(header, sort_keys=True)}))


def load_vectors(path: Path) -> WordVectors:
    """Read a file of `save_vectors`. The arrays come in the order in which they were saved."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("unseen", "null"))
            if not isinstance(header, dict) or header.get("format") != _FORMAT:
                raise UnseenError(f"{path} is not a file of word vectors.")
            if header.get("version") != _VERSION:
                raise UnseenError(
                    f"{path} has format version {header.get('version')}, and this release reads version {_VERSION}. "
                    "Upgrade unseen."
                )
            vectors = {name: file.get_tensor(name).astype("float32") for name in header["names"]}
            return WordVectors(header["words"], vectors, header["origin"])
    except FileNotFoundError:
        raise UnseenError(f"{path} does not exist yet. Run `dvc repro`.") from None
    except (SafetensorError, ValueError, KeyError) as error:
        raise UnseenError(f"{path} is damaged ({error}). Run `dvc repro`.") from None


def join_degeneration(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The table `degeneration`, from the drift tables of whichever parts have run. Each keeps its own profile."""
    joined = pd.concat(tables, ignore_index=True)
    if "learning_rate" in joined:  # As text, since a table's numbers are rounded to four decimals.
        joined["learning_rate"] = joined["learning_rate"].astype(float).map("{:g}".format, na_action="ignore")
    return joined.assign(game=joined["game"].fillna("twc") if "game" in joined else "twc").convert_dtypes()


def in_context(words: Sequence[str], probe: str) -> list[str]:
    """Alone, a word is split oddly by RoBERTa's tokenizer, and its vector says more of the split than of the word."""
    return [probe.replace("{word}", word) for word in words]


def measures(before: np.ndarray, after: np.ndarray, words: Sequence[str] = WORDS) -> dict[str, float]:
    """Each array has a row for each word. The agreement with WordNet is that of `after`."""
    return {
        "neighbour_overlap": neighbour_overlap(before, after),
        "cka": cka(before, after),
        "wordnet_agreement": float(
            spearmanr(_cosines(after)[np.triu_indices(len(words), 1)], _wu_palmer(tuple(words)))[0]
        ),
    }


def neighbour_overlap(before: np.ndarray, after: np.ndarray, count: int = NEIGHBOURS) -> float:
    """The share of each word's nearest words that are still among its nearest."""
    pairs = zip(neighbours(before, count), neighbours(after, count), strict=True)
    return float(np.mean([len(set(old) & set(new)) for old, new in pairs]) / count)


def neighbours(vectors: np.ndarray, count: int) -> np.ndarray:
    cosines = _cosines(vectors)
    np.fill_diagonal(cosines, -np.inf)
    return np.argsort(-cosines, axis=1, kind="stable")[:, :count]


def cka(before: np.ndarray, after: np.ndarray) -> float:
    """Linear centred kernel alignment: 1 if the two differ only by a translation, a rotation and a scale."""
    first, second = (each @ each.T for each in map(_centred, (before, after)))
    return min(float((first * second).sum() / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-300)), 1.0)


def compact(vectors: np.ndarray) -> np.ndarray:
    """The vectors, centred and rotated onto their principal axes, so that there are no more columns than words.

    Every distance is kept, and so is every measure of this module.
    """
    left, lengths, _ = np.linalg.svd(_centred(vectors), full_matrices=False)
    return left * lengths


def _centred(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(float) - vectors.mean(0, dtype=float)


def _cosines(vectors: np.ndarray) -> np.ndarray:
    """About the words' mean, so that a shift of all of them counts for nothing."""
    centred = _centred(vectors)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-30)
    return unit @ unit.T


@functools.lru_cache(maxsize=2)
def _wu_palmer(words: tuple[str, ...]) -> list[float]:
    """For each pair of words."""
    return [first.wup_similarity(second) for first, second in itertools.combinations(map(_sense, words), 2)]


def _sense(word: str) -> Any:
    """Its first sense that is a physical thing, or else its first as a noun. "bloody axe" is taken as "axe"."""
    parts = word.split()
    if not (senses := wordnet().synsets("_".join(parts), "n") or wordnet().synsets(parts[-1], "n")):
        raise UnseenError(
            f"WordNet has no noun '{word}', so agreement with it cannot be measured. Leave that word out."
        )
    physical = wordnet().synset("physical_entity.n.01")
    return next((sense for sense in senses if any(physical in path for path in sense.hypernym_paths())), senses[0])
