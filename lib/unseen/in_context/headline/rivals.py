"""The agents that a user brings to the headline."""

from unseen.config.custom import is_agent
from unseen.config.schema import Headline
from unseen.errors import UnseenError
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.custom import agent_class
from unseen.in_context.headline.layout import LEARNERS

_ONCE_FREE = ("transformer", "homing")  # A params.yaml of release 0.1.0 may give these names to agents of its own.


def own_agents(headline: Headline) -> dict[str, str]:
    """Each one's source, by its name in tables."""
    return {f"{name}_custom" if name in _ONCE_FREE else name: source for name, source in headline.agents.items()}


def check_agents(headline: Headline) -> None:
    for name, source in headline.agents.items():
        try:
            if name in (*LEARNERS, *BUILT_IN) and name not in _ONCE_FREE:
                raise UnseenError("one of our agents has this name. Choose another.")
            if not is_agent(source):
                raise UnseenError(f"should be FILE.py:CLASS, not '{source}'.")
            agent_class(source)
        except UnseenError as error:
            raise UnseenError(f"params.yaml: headline.agents.{name}: {error}") from None
