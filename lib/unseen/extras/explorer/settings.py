"""The section `jericho.unseen` of params.yaml."""

from unseen.config.fields import Amount, Count, Name, Natural, settings


@settings
class JerichoUnseen:
    encoder: Name
    steps: Count
    episode_steps: Count
    breadth: Amount
    trust: Amount
    total_steps: Count
    other_seeds: Natural
