"""TextWorld Commonsense (Murugesan et al. 2021; Apache-2.0): its 45 games, and the objects that they are made from."""

from pathlib import Path

from unseen.envs.downloads import Pinned

_REPOSITORY = "https://raw.githubusercontent.com/IBM/commonsense-rl/fbbe4fa4a21865095783845fce2f0c4f4346e40f"
_LINES = Path(__file__).with_name("benchmark.sha256").read_text().splitlines()
BENCHMARK = Pinned(
    "twc",
    "the folder games/twc of github.com/IBM/commonsense-rl",
    f"{_REPOSITORY}/games/twc",
    {name: digest for digest, name in map(str.split, _LINES)},
)
OBJECTS = Pinned(
    "twc-objects",
    "the folder game_generation/twc_dataset of github.com/IBM/commonsense-rl",
    f"{_REPOSITORY}/game_generation/twc_dataset",
    {
        "twc_objects.json": "36fbde3b572e7865819e38b7186049a1d78c0c5ffc36ba9b1c7f9ae81a8b8225",
        "twc_locations.json": "a69369c8f6096246f0bfd1baf49d13d8e42859f0412d2106758e592980a2292e",
    },
)
