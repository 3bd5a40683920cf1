"""An example of an expert of your own, for MiniGrid's tasks of walking to a goal. docs/gymnasium.md explains it."""

from collections import deque

LEFT, RIGHT, FORWARD = range(3)
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # East, south, west and north.


def shortest_path(observation, env) -> int:
    """The first action of a shortest way to the goal. It reads the whole map, which no agent sees."""
    world = env.unwrapped
    start = (*map(int, world.agent_pos), int(world.agent_dir))
    first_action, frontier = {start: None}, deque([start])
    while frontier:
        x, y, heading = pose = frontier.popleft()
        if (cell := world.grid.get(x, y)) is not None:
            if cell.type == "goal":
                return first_action[pose]
            continue  # A wall, or lava.
        ahead = (x + STEPS[heading][0], y + STEPS[heading][1], heading)
        for action, reached in (
            (FORWARD, ahead),
            (LEFT, (x, y, (heading - 1) % 4)),
            (RIGHT, (x, y, (heading + 1) % 4)),
        ):
            if reached not in first_action:
                first_action[reached] = action if pose == start else first_action[pose]
                frontier.append(reached)
    return LEFT  # There is no way, so the level will be skipped.
