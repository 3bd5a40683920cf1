"""The expert of the tasks with a hidden rule. It is told the rule, and takes a shortest way."""

from unseen.envs.minihack_env import Observation
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.ways import Ways
from unseen.in_context.task import Advisor


class RuleExpert(Advisor):
    """Plays one episode. The whole level is in view from the start."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._ways: Ways | None = None

    def act(self, observation: Observation) -> int:
        if self._ways is None:
            self._ways = Ways(observation["glyphs"], *self._rule.endings(observation["glyphs"]))
        here = observation["blstats"].item(0), observation["blstats"].item(1)
        return self._rule.moves.index(self._ways.best_move(here))
