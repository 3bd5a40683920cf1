# Every setting of the study. The profile named here is laid over the settings below it:
# a key that the profile lists under `profiles`, at the end, takes its value from there.
profile: laptop                 # smoke, laptop or paper
seeds: [0, 1, 2]                # each trains its own models and plays its own levels; 0 to 999
workers: 0                      # processes in a stage; 0 is one for each core; changes no result

headline:                       # claim A1: learn a new task from one demonstration
  data:                         # expert episodes, shared by all models and seeds
    tasks: [MiniHack-MultiRoom-N6-v0]
    levels: 800                 # split evenly among the tasks
    episodes: 2                 # for each level; failures are dropped
    detour_episodes: 2          # more for each level, in which the expert strays; only `unseen` reads them
    sticky: 0.1                 # the chance that the game repeats the previous action

  paper:                        # the paper's model, and its control `single`
    layers: 2
    width: 64
    heads: 4
    glyph_width: 8              # the size of a glyph's embedding
    dropout: 0.0
    context: 900                # tokens; a step is two
    memory: 64                  # steps of its own episode that it keeps in play; demonstrations get the rest
    temperature: 1.0            # of its actions in play; 0 is greedy
    episodes_per_sequence: 3
    burstiness: 1.0             # the chance that two episodes of a sequence share a level
    batch: 8                    # sequences
    steps: 300                  # updates
    learning_rate: 2e-3         # falls along a cosine to the next
    final_learning_rate: 1e-4

  unseen:                       # our model, and its control `unseen_single`; keys as above
    layers: 1
    width: 64
    heads: 4
    glyph_width: 8
    dropout: 0.0
    context: 4096               # tokens; a step is one
    memory: 32
    temperature: 1.0
    episodes_per_sequence: 2
    burstiness: 0.85
    batch: 8
    steps: 1000
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    view: 1                     # a token shows the cells up to this far from the player; at most 5
    reach: 2                    # attention tells offsets apart up to this far; beyond, only their direction
    wall_dropout: 0.5           # the share of training sequences in which walls look like bare rock

  evaluation:                   # online play, each episode to the task's own step limit
    tasks: [MiniHack-Labyrinth-Small-v0, MiniHack-MazeWalk-15x15-v0]  # the first one decides claim A1
    split: test                 # use `validation` while you tune
    levels: 20                  # for each seed and task
    episodes: 5                 # for each level
    sticky: 0.1

profiles:
  laptop: {}                    # real conclusions, on two cores
  smoke:                        # every stage runs, and no number means anything
    seeds: [0, 1]
    headline:
      data: {levels: 8, detour_episodes: 1}
      paper: {layers: 1, width: 16, heads: 2, batch: 2, steps: 10}
      unseen: {width: 16, heads: 2, batch: 2, steps: 10}
      evaluation: {levels: 2, episodes: 1}
  paper:                        # the paper's sizes; `steps` is 25 epochs
    headline:
      data: {levels: 100000, episodes: 5}
      paper:
        layers: 8
        width: 512
        heads: 8
        glyph_width: 64
        memory: 128
        dropout: 0.2
        batch: 64
        steps: 65000
        learning_rate: 1e-4
        final_learning_rate: 1e-6
      unseen: {layers: 4, width: 128, batch: 64, steps: 20000, learning_rate: 1e-3, final_learning_rate: 1e-5}
