"""The 45 games of TextWorld Commonsense (Murugesan et al. 2021; Apache-2.0), as difficulty/split/name.json."""

from pathlib import Path

from unseen.envs.downloads import Pinned

_LINES = Path(__file__).with_name("benchmark.sha256").read_text().splitlines()
BENCHMARK = Pinned(
    "twc",
    "the folder games/twc of github.com/IBM/commonsense-rl",
    "https://raw.githubusercontent.com/IBM/commonsense-rl/fbbe4fa4a21865095783845fce2f0c4f4346e40f/games/twc",
    {name: digest for digest, name in map(str.split, _LINES)},
)
