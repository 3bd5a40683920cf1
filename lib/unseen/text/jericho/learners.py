from unseen.config.schema import Bursts, Jericho


def players(settings: Jericho, first: bool) -> list[tuple[str, Bursts | None]]:
    tuned = {each.encoder: each for each in (settings.compared, settings.probed)[: 1 + first]}
    plain = dict.fromkeys([*(settings.encoders if first else ()), *tuned])
    return [*((name, None) for name in plain), *tuned.items()]
