"""The objects and places from which games are sampled. It is the answer key, so no agent may import this module."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from unseen.config.seeds import generator
from unseen.envs.twc.generator import ROOMS, Item, Rooms, generate_game, items


@dataclass(frozen=True)
class Catalogue:
    rooms: Rooms
    objects: list[Item]

    @classmethod
    def ours(cls) -> Self:
        return cls(ROOMS, [*items(held_out=False), *items(held_out=True)])

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The benchmark's. Of objects that differ only in colour or pattern it keeps one, or most would be clothes."""
        objects, places = (json.loads((folder / f"twc_{name}.json").read_bytes()) for name in ("objects", "locations"))
        rooms: dict[str, dict[str, list[str]]] = {}
        for name, place in places.items():
            rooms.setdefault(place["locations"][0], {"c": [], "s": []})[place["type"]].append(name)
        distinct: dict[object, Item] = {}
        for name, each in objects.items():
            item = Item(name, ("",), frozenset(each["locations"]), each.get("indefinite"))
            distinct.setdefault((each["entity"], item.places), item)
        furnished = {room: [", ".join(kinds[kind]) for kind in "cs"] for room, kinds in rooms.items()}
        return cls(furnished, list(distinct.values()))

    def split(self, seed: int) -> tuple[list[Item], list[Item]]:
        """The known objects, and the held-out ones: those with any of a third of the nouns, whatever comes before."""
        nouns = sorted({item.noun.split()[-1] for item in self.objects})
        held_out = set(generator("held-out nouns", seed).permutation(nouns)[::3])
        known = [item for item in self.objects if item.noun.split()[-1] not in held_out]
        return known, [item for item in self.objects if item not in known]

    def games(self, difficulty: str, split: str, seed: int, count: int) -> list[dict[str, Any]]:
        """One seed's. The split `test` has its held-out objects, and any other has its known ones."""
        pool, random = self.split(seed)[split == "test"], generator("sampled games", difficulty, split, seed)
        return [generate_game(difficulty, pool, random, self.rooms) for _ in range(count)]
