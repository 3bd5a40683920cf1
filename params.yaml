# Every setting of the study. The profile named here is laid over the settings below it:
# a key that the profile lists under `profiles`, at the end, takes its value from there.
profile: laptop                 # smoke, laptop or paper
seeds: [0, 1, 2, 3, 4]          # each trains its own models and plays its own levels; 0 to 999
workers: 0                      # processes in a stage; 0 is one for each core, 1 is the notebook's own; changes no result

compute:                        # where the work runs; only device and precision rerun anything. docs/scale.md explains it
  device: cpu                   # or `cuda`, or `auto`: a GPU if there is one
  precision: auto               # `float32` or `bfloat16`; auto is bfloat16 on a GPU that has it, and for language models on such a CPU
  compile: false                # whether torch.compile builds `paper` and `transformer` for training
  tokens_at_once: 0             # the most in one pass; a larger batch accumulates its gradient; 0 is no limit
  loaders: 0                    # processes that prepare batches ahead, for each rank
  ranks: 1                      # processes on a node that train one model together; 0 is one for each GPU
  scheduler: local              # or `slurm`, or `auto`: Slurm if sbatch is here
  slurm:
    nodes: 1                    # that train one model together
    gpus: 8                     # on each of them, or as many as the largest node has
    cores: 8                    # for each GPU, or for each shard that needs none
    memory: 0                   # GB, likewise; 0 is the cluster's default
    minutes: 240                # a task's time limit; one that meets it is requeued, and resumes
    shards: 32                  # tasks among which collection, play and the text agents are split
    cpu_partition: ""           # for the work that needs no GPU; "" is the partition of the rest
    options: []                 # more for sbatch, such as --partition=gpu

e3b:                            # the paper's MiniHack experts, for `expert: e3b`; keys as in procgen.experts.ppo
  steps: 360000
  games: 64
  horizon: 16
  epochs: 2
  minibatches: 4
  learning_rate: 1.5e-3
  discount: 0.99
  trace: 0.9
  entropy: 0.005
  glyph_width: 8
  width: 64                     # of the policy, and of the features that the bonus compares
  lstm: true                    # whether the policy remembers its episode [false]
  bonus: 0.04                   # the weight of the bonus, once it is divided by its running deviation; 0 is plain PPO
  ridge: 0.1

headline:                       # claim A1: learn a new task from one demonstration
  data:                         # expert episodes, shared by all models and seeds
    tasks: [MiniHack-MultiRoom-N6-v0]
    levels: 800                 # split evenly among the tasks
    episodes: 2                 # for each level; failures are dropped
    detour_episodes: 2          # more for each level, in which the expert strays; `paper` does not read them
    sticky: 0.1                 # the chance that the game repeats the previous action
    expert: planner             # or the paper's `e3b`; test demonstrations stay the planner's
    longest_detour: 4           # the most moves for which the planner leaves its route [4]

  paper:                        # the paper's recipe, and its control `single`; it also takes the switches below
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
    steps: 200                  # updates
    learning_rate: 2e-3         # falls along a cosine to the next
    final_learning_rate: 1e-4
    reward_tokens: false        # whether it also reads the sign of each reward

  transformer:                  # the same architecture with our recipe, and its control `transformer_single`
    layers: 2
    width: 64
    heads: 2
    glyph_width: 3
    dropout: 0.0
    context: 16384
    memory: 5000                # no task's episode is longer, so it forgets nothing
    temperature: 1.0
    episodes_per_sequence: 2
    burstiness: 1.0
    batch: 4
    steps: 1200
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    reward_tokens: false
    # The switches of the recipe. One that is left out takes the value in brackets, which is the paper's.
    actions: 8                  # it has a task's first so many; raise it for a dataset with more than the moves [8]
    encoder: linear             # of a state: a linear map of the view [nethack: convolutions, status and message]
    view: 4                     # the linear encoder reads the cells up to this far from the player; at most 5
    coordinates: 0.7            # the spread, in radians a cell, of random Fourier features of x and y [0: none]
    episode_embedding: true     # marks the tokens of the episode being played [false]
    positions: alibi            # no embedding of position; a head may prefer recent tokens [learned]
    slopes: []                  # ALiBi's, for the first heads of each layer that is not local; the others are flat
    local_layers: 1             # the first so many, but never the last, see only recent tokens [0]
    window: 4                   # the tokens that a local layer sees
    mlp_ratio: 2                # an MLP's width, as a multiple of the model's [4]
    loss: last_episode          # the episodes whose actions it learns to predict [every_episode]
    muon_rate: 0.02             # Muon's peak learning rate for the layers' matrices [0: AdamW trains them]
    permuted_actions: 0.5       # the share of sequences whose actions are numbered anew [0]
    permuted_until: 0.3         # the share of the updates after which none are [1]
    relabelled_glyphs: 0.5      # the share of sequences in which kinds of glyph become other kinds [0]
    one_level: false            # whether all episodes of a bursty sequence are of one level, and not just two [false]
    random_length: false        # whether a sequence loses a random number of its first episodes [false]
    wrong_actions: 0.5          # the share of the last episode's actions that are shown wrongly [0]
    replays: 0.4                # the share of bursty sequences that hold one episode with detours, twice [0]
    detours: 0.9                # the share of the other sequences whose last episode has detours [0]

  unseen:                       # our hand-designed model, and its control `unseen_single`; keys as in `paper`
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
    steps: 500
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    reward_tokens: false
    view: 1                     # a token shows the cells up to this far from the player; at most 5
    reach: 2                    # attention tells offsets apart up to this far; beyond, only their direction
    wall_dropout: 0.5           # the share of training sequences in which walls look like bare rock
    without: []                 # ingredients to leave out; minihack.ablations.architecture lists them

  evaluation:                   # online play, each episode to the task's own step limit
    tasks: [MiniHack-Labyrinth-Small-v0, MiniHack-MazeWalk-15x15-v0]  # the first one decides claim A1
    split: test                 # use `validation` while you tune
    levels: 20                  # for each seed and task
    episodes: 5                 # for each level
    sticky: 0.1

  also_trained: []              # `paper` or `unseen`, to train and play each with its control beside `transformer`
  context_controls: [transformer]  # the models that also play with no demonstration, and with another level's
  agents: {}                    # your own, to play beside ours, such as {follower: "custom/follower.py:Follower"}
  models: {}                    # your own, trained as `transformer` is, such as {gru: "custom/gru_model.py:GruModel"}
  dataset: ""                   # the folder of a dataset of your own, to train on in place of collecting one

minihack:                       # claims A2 and A4 to A10: the whole MiniHack study
  data:                         # keys as in headline.data
    tasks:
      - MiniHack-MultiRoom-N6-v0
      - MiniHack-MultiRoom-N6-Lava-v0
      - MiniHack-MultiRoom-N6-LavaMonsters-v0
      - MiniHack-MultiRoom-N6-OpenDoor-v0
      - MiniHack-MultiRoom-N10-Lava-OpenDoor-v0
      - MiniHack-MultiRoom-N2-Monster-v0
      - MiniHack-MazeWalk-9x9-v0
      - MiniHack-CorridorBattle-Dark-v0
      - MiniHack-SimpleCrossingS11N5-v0
      - MiniHack-SimpleCrossingS9N2-v0
      - MiniHack-River-Narrow-v0
      - MiniHack-HideNSeek-v0
    levels: 1200
    episodes: 2
    detour_episodes: 2
    sticky: 0.2
    expert: planner
    longest_detour: 10
    tries: 3                    # at each episode, before it is dropped
    surveyed_levels: 15         # for each seed and task, on which the expert's success is measured

  also_trained: []              # `paper` or `unseen`, beside `transformer`; each has its own run, in `scaling` and `extras`

  transformer:                  # it decides the claims, and on single episodes it is BC; keys as in headline.transformer
    layers: 2
    width: 64
    heads: 2
    glyph_width: 4
    dropout: 0.0
    context: 16384              # holds seven demonstrations of every test task
    memory: 32
    temperature: 1.0
    episodes_per_sequence: 2
    burstiness: 0.8             # in the other sequences the demonstration is of another level, so it learns to look where it goes
    batch: 4
    steps: 2000
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    reward_tokens: false
    encoder: linear
    view: 1
    coordinates: 1.1
    episode_embedding: true
    positions: alibi
    slopes: []
    local_layers: 1
    window: 4
    mlp_ratio: 2
    loss: last_episode
    muon_rate: 0.02
    permuted_actions: 0.5
    permuted_until: 0.3
    relabelled_glyphs: 0.0
    one_level: true
    random_length: false
    wrong_actions: 0.25
    replays: 0.4
    detours: 0.9

  paper:                        # the paper's recipe; keys as in headline.paper
    layers: 2
    width: 64
    heads: 4
    glyph_width: 8
    dropout: 0.0
    context: 2048
    memory: 64
    temperature: 1.0
    episodes_per_sequence: 3
    one_level: true
    burstiness: 1.0
    batch: 4
    steps: 1000
    learning_rate: 2e-3
    final_learning_rate: 1e-4
    reward_tokens: false

  unseen:                       # our hand-designed model; keys as in headline.unseen
    layers: 1
    width: 64
    heads: 4
    glyph_width: 8
    dropout: 0.0
    context: 8192
    memory: 32
    temperature: 1.0
    episodes_per_sequence: 2
    burstiness: 0.85
    batch: 8
    steps: 1000
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    reward_tokens: false
    view: 1
    reach: 2
    wall_dropout: 0.5
    without: []

  evaluation:                   # online play on the test tasks; keys as in headline.evaluation
    tasks:
      - MiniHack-Labyrinth-Small-v0
      - MiniHack-MazeWalk-15x15-v0
      - MiniHack-MazeWalk-45x19-v0
      - MiniHack-Memento-F2-v0
      - MiniHack-Memento-F4-v0
    split: test
    levels: 16
    episodes: 1
    sticky: 0.2
    step_limit: 200             # for the tasks below; Memento's own is 5,000, and the expert needs under 100
    limited_tasks: [MiniHack-Memento-F2-v0, MiniHack-Memento-F4-v0, MiniHack-Memento-Short-F2-v0]

  curves:                       # claim A2
    shots: [0, 1, 3, 7]         # demonstrations in the context; the training tasks get 0 and 1
    training_levels: 6          # new levels of each training task, for each seed
    training_episodes: 1
    snapshots: 12               # checkpoints along the training of `transformer`, which show when it learns
    untouched_tasks:            # of families that were not in view while the recipe was tuned; do not tune on them
      - MiniHack-Corridor-R5-v0
      - MiniHack-ExploreMaze-Hard-v0
      - MiniHack-ClosedDoor-v0
      - MiniHack-Room-Dark-15x15-v0

  ablations:                    # each changes one thing in the model's settings above, or in its data
    model: transformer          # or `paper`, or `unseen`; `recipe` and `architecture` have their own
    steps: 500                  # updates, in place of the model's own; more would leave no headroom
    context: 4096               # likewise
    episodes_per_sequence: 2    # likewise
    tasks:                      # played with one demonstration, and with none
      - MiniHack-Labyrinth-Small-v0
      - MiniHack-MazeWalk-15x15-v0
      - MiniHack-MazeWalk-45x19-v0
      - MiniHack-Memento-F2-v0
      - MiniHack-Memento-F4-v0
    zero_shot_levels: 4         # in place of evaluation.levels; with no demonstration, episodes are long
    more_seeds: [5, 6, 7, 8, 9]  # for stickiness, which needs a narrow interval; also for reward tokens, if the next is []
    # For reward_tokens, in place of `seeds`. Seeds 0 to 9 gave too wide an interval, and were its pilot.
    reward_seeds:
      [60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89]
    # For task_diversity, in place of `seeds`; [] takes those. Seeds 0 to 9 gave too wide an interval, and were its pilot.
    diversity_seeds: [30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51]
    burstiness: [0.0, 0.6, 1.0]
    stochasticity:              # trained without detours, at each stickiness, and played at each
      tasks: [MiniHack-MultiRoom-N6-v0]
      levels: 400
      sticky: [0.0, 0.1]
      switches: {steps: 1200, relabelled_glyphs: 0.3, wrong_actions: 0.0}  # of the model, at each stickiness
    dataset_size: [48, 120, 360, 1200]  # levels, split evenly among the tasks
    model_size:
      layers: [2, 2, 2, 2]
      width: [8, 24, 64, 128]
      heads: [2, 2, 2, 2]
    task_diversity:             # smaller sets than data.tasks, which is the last; all share out data.levels
      - - MiniHack-MultiRoom-N6-v0
      - - MiniHack-LavaCrossingS11N5-v0
        - MiniHack-MultiRoom-N6-v0
        - MiniHack-MultiRoom-N10-Lava-OpenDoor-v0
        - MiniHack-River-Narrow-v0
      - - MiniHack-SimpleCrossingS11N5-v0
        - MiniHack-MultiRoom-N10-Lava-OpenDoor-v0
        - MiniHack-MultiRoom-N6-v0
        - MiniHack-MultiRoom-N6-Lava-v0
        - MiniHack-MultiRoom-N4-Lava-v0
        - MiniHack-MultiRoom-N6-Lava-OpenDoor-v0
        - MiniHack-MazeWalk-9x9-v0
        - MiniHack-CorridorBattle-Dark-v0
    recipe:                     # the switches that each step takes from `transformer`, starting at `paper`; a last step takes the rest
      - [encoder, glyph_width, view, coordinates, heads, mlp_ratio]
      - [positions, slopes, local_layers, window, memory]
      - [loss, episode_embedding, muon_rate, learning_rate]
      - [permuted_actions, permuted_until]
      - [wrong_actions]
    architecture_steps: 250     # updates of unseen, which starts out nearly able to copy; 0 takes `steps`
    architecture:               # the ingredients of unseen, each removed in turn; docs/extras.md explains them
      - joined_action
      - hidden_own_actions
      - map_bias
      - offset_report
      - stick_breaking
      - narrow_view
      - detours
      - wall_dropout
      - symmetries
    custom: {}                  # a setting and its values, for an ablation of your own, such as {dropout: [0.0, 0.2]}

  failure_modes:                # claim A9
    model: transformer          # or `paper`, or `unseen`
    tasks:                      # the paper's eight, and eight more that no model trains on
      - MiniHack-Labyrinth-Small-v0
      - MiniHack-Memento-F2-v0
      - MiniHack-MazeWalk-15x15-v0
      - MiniHack-MazeWalk-45x19-v0
      - MiniHack-River-Narrow-v0
      - MiniHack-Memento-F4-v0
      - MiniHack-LavaCrossingS9N2-v0
      - MiniHack-HideNSeek-Big-v0
      - MiniHack-Labyrinth-Big-v0
      - MiniHack-Memento-Short-F2-v0
      - MiniHack-Room-Random-15x15-v0
      - MiniHack-Room-Monster-15x15-v0
      - MiniHack-Room-Trap-15x15-v0
      - MiniHack-River-Lava-v0
      - MiniHack-HideNSeek-Lava-v0
      - MiniHack-MultiRoom-N4-Monster-v0
    episodes: 2                 # for each level

  lookup:                       # does the model do more than look up? On the test tasks, with one demonstration
    levels: 10
    off_path: 4                 # the most steps from the demonstrated path at which the agent starts
    wrong_actions: 0.2          # the share of a flawed demonstration's actions that are shown wrongly
    sticky: 0.4

scaling:                        # claim A11: the paper's own recipe and experts, given time
  seeds: [0, 1, 2]              # in place of `seeds`, since its runs are long
  few_tasks: [MiniHack-MultiRoom-N6-v0]  # each recipe trains on these, and on all of minihack.data.tasks
  levels: 6000                  # for `paper`, split evenly among the tasks; `transformer` trains as in `minihack`
  episodes: 3                   # for each level, at evaluation.sticky

  paper:                        # keys as in headline.paper
    layers: 2
    width: 64
    heads: 2
    glyph_width: 8
    dropout: 0.0
    context: 2048
    memory: 64
    temperature: 1.0
    episodes_per_sequence: 8
    one_level: true
    burstiness: 1.0
    batch: 3
    steps: 8000
    learning_rate: 6e-3
    final_learning_rate: 1e-4
    reward_tokens: false
  snapshots: 5                  # that play: the last weights, those after half of the updates, after a quarter, and so on

  evaluation:                   # keys as in minihack.evaluation; the trend is fitted on the first task
    tasks: [MiniHack-Labyrinth-Small-v0, MiniHack-MazeWalk-15x15-v0, MiniHack-MultiRoom-N6-v0]
    split: test
    levels: 16
    episodes: 1
    sticky: 0.1
    step_limit: 200
    limited_tasks: [MiniHack-MazeWalk-15x15-v0]
  training_levels: 32           # new levels of each training task, for each seed, on which A11 is judged

  switch_steps: 1200            # the updates of `paper` with each of these switches alone, and with none
  switches:
    - {coordinates: 1.1}
    - {muon_rate: 0.02}
    - {permuted_actions: 0.5, permuted_until: 0.5}
    - {relabelled_glyphs: 0.5}

  experts:                      # E3B beside PPO with no bonus; both have the settings `e3b`, and train on minihack.data.levels
    task: MiniHack-MultiRoom-N4-v0
    levels: 100                 # that each then plays
    demonstrated_levels: 240    # on which the ablations' model trains: with E3B's demonstrations, and with the planner's

procgen:                        # claim A3: new games, from pixels
  experts:
    kind: planner               # or the paper's `ppo`
    surveyed_levels: 10         # for each seed and game, on which the expert and random play are scored without stickiness
    ppo:                        # as in Cobbe et al. (2020), on the levels of `data`
      steps: 25e6
      games: 64                 # stepped together
      horizon: 256              # steps of each, between updates
      epochs: 3
      minibatches: 8
      learning_rate: 5e-4
      discount: 0.999
      trace: 0.95               # of its advantage estimates
      entropy: 0.01
      channels: [16, 32, 32]

  data:
    tasks:
      - procgen-bigfish
      - procgen-bossfight
      - procgen-caveflyer
      - procgen-chaser
      - procgen-coinrun
      - procgen-dodgeball
      - procgen-fruitbot
      - procgen-heist
      - procgen-leaper
      - procgen-maze
      - procgen-miner
      - procgen-starpilot
    levels: 32                  # of each game
    episodes: 3                 # for each level; those that earn nothing are dropped
    sticky: 0.2
    step_limit: 200             # where an episode is cut

  also_trained: []              # `paper` or `unseen`, beside `transformer`; `paper` takes longer than all the rest

  transformer:                  # it decides the claim; keys as in headline.transformer
    layers: 2
    width: 128
    heads: 2
    dropout: 0.0
    context: 16384
    shown_steps: 1000           # of each demonstration, in play
    memory: 64
    temperature: 1.0
    episodes_per_sequence: 2
    burstiness: 1.0
    batch: 4
    steps: 800
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    reward_tokens: false
    encoder: projection         # frozen random features of a frame's pixels [convolutions]
    episode_embedding: true
    positions: alibi
    local_layers: 1
    window: 4
    mlp_ratio: 2
    loss: last_episode
    muon_rate: 0.02
    one_level: true
    excerpt: 48                 # the most steps that a sequence shows of each episode, from a random time on [0: all]
    permuted_actions: 1.0
    recoloured_frames: 1.0      # the share of sequences whose colours are turned at random [0]
    wrong_actions: 0.93         # 14 in 15, so its own actions tell it nothing
    replays: 0.6
    scrambled_replays: true     # whether a replay holds random actions, so that only copying predicts them [false]

  bc:                           # behavioural cloning is `transformer` on single episodes, with what it needs to learn a policy
    encoder: convolutions
    channels: 16
    permuted_actions: 0.0
    recoloured_frames: 0.0
    excerpt: 12
    batch: 32

  paper:                        # the paper's recipe; keys as in headline.paper
    layers: 2
    width: 64
    heads: 4
    channels: 16                # of the first convolution; the other two have twice as many
    dropout: 0.0
    context: 2048
    shown_steps: 200
    memory: 128
    temperature: 1.0
    episodes_per_sequence: 5
    one_level: true
    burstiness: 1.0
    batch: 4
    steps: 800
    learning_rate: 2e-3
    final_learning_rate: 1e-4
    reward_tokens: false

  unseen:                       # our retrieving model; keys as above
    layers: 2
    width: 32
    heads: 2
    channels: 8
    dropout: 0.0
    neighbours: 12              # demonstrated frames that it retrieves at each step
    loyalty: 0.3                # the share of its trust that the nearest of them gets in play, whatever it has learned
    context: 1000               # the most steps in a training sequence; in play there is no limit
    temperature: 0.2
    episodes_per_sequence: 5    # at most, and all of one level
    burstiness: 0.8             # the chance that a sequence has more than one
    batch: 4
    steps: 600
    learning_rate: 3e-3
    final_learning_rate: 1e-4

  evaluation:                   # online play; keys as in headline.evaluation
    tasks: [procgen-climber, procgen-jumper, procgen-ninja, procgen-plunder]
    split: test
    levels: 10
    episodes: 1
    sticky: 0.2
    stickier: 0.3               # at which the test games are played again, for the paper's figure 17
    step_limit: 1000            # of demonstrations too; only bigfish, bossfight and plunder allow more
    shots: [0, 1, 2, 4]         # the training games get the first and the last
    training_levels: 2          # new levels of each training game, for each seed
    control_levels: 20          # likewise, on which only BC and random play are compared, to show that BC has learned

rules:                          # past both papers: infer a hidden rule from demonstrations of other levels
  kinds: [controls, goal, hazard, cue]  # or your own, such as "custom/landmark.py:Landmark"
  data:                         # of each kind, shared by all seeds
    rules: 192                  # training rules; `hazard` has only 6
    episodes: 3072              # split evenly among them, each in a level of its own
    layout: varied              # of those levels; any in evaluation.layouts will do [room]
    also_in_room: [cue]         # these kinds get a second set, in the bare `room`, which is drawn from as often [none]

  transformer:                  # with a token for each object in view; keys as in headline.transformer
    layers: 3                   # an odd number: every other one reads the demonstrations
    width: 64
    heads: 4
    glyph_width: 24             # the part of a token that is its glyph's fixed random embedding
    mlp_ratio: 2
    dropout: 0.0
    context: 1000               # the most steps in a training sequence
    temperature: 0.5
    episodes_per_sequence: 12   # of one rule
    shots: 8                    # up to so many of them are demonstrations, and it learns from the others
    burstiness: 0.0
    relabelled_glyphs: 0.5      # the share of sequences in which objects and terrains look like random monsters
    wall_view: 3                # it sees the walls up to this far from the player; at most 5 [0: none]
    paths: true                 # whether a token has the moves that start a shortest way to it, round the walls [false]
    place_width: 128            # of the MLP that reads a token's offset and the walls [0: as `width`]
    batch: 8
    steps: 2500                 # updates, when it trains on all kinds at once
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    muon_rate: 0.01
  steps_alone: 400              # updates, when it trains on one kind
  steps_left_out: 1000          # and on all kinds but the one that it plays; 0 leaves that control out

  transformer_plain:            # the first study's model, with one token for a state; keys as in headline.transformer
    layers: 3
    width: 64
    heads: 4
    glyph_width: 3
    dropout: 0.0
    context: 1000
    memory: 32
    temperature: 0.5
    episodes_per_sequence: 12
    burstiness: 0.0
    batch: 8
    steps: 2500
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    encoder: linear
    view: 5
    positions: alibi
    local_layers: 1
    window: 4
    mlp_ratio: 2
    muon_rate: 0.01

  also_trained: []              # `transformer_alone`, on one kind at a time; `unseen`, the route follower
  unseen:                       # the route follower, trained on all kinds; keys as in headline.unseen
    layers: 1
    width: 64
    heads: 4
    glyph_width: 8
    dropout: 0.0
    context: 4096
    memory: 32
    temperature: 1.0
    episodes_per_sequence: 9
    burstiness: 0.0
    batch: 8
    steps: 500
    learning_rate: 3e-3
    final_learning_rate: 1e-4
    view: 5
    reach: 2
    wall_dropout: 0.0
    without: [symmetries]       # they would turn a training rule of `controls` into another, perhaps a test rule

  evaluation:                   # each level is played once, without sticky actions
    split: test                 # of rules and of levels; use `validation` while you tune
    rules: 6                    # for each seed and kind
    levels: 10                  # for each rule
    shots: [0, 1, 2, 4, 8]      # the last is also tried with a wrong rule, and in the layouts below
    layouts: [hall, cluttered, walled]  # beside `room`; or your own, such as "custom/pillars.py:Pillars" [[hall]]

  counts:                       # where memorizing gives way to inferring
    kinds: [controls, goal]
    rules: [2, 6, 12, 48]       # training rules

  agents: {}                    # your own, to play beside ours, such as {follower: "custom/follower.py:Follower"}

twc:                            # claims B1 to B4 and B6: TextWorld Commonsense
  games:
    source: benchmark           # its 45 games if they can be had, else our own; or `generated`, always our own
    engine: simulator           # or `textworld`, which gives the same turns far more slowly
    difficulties: [easy, medium, hard]
    per_split: 5                # games in each of train, valid and test; at most 5
    steps: 50                   # the most in an episode
    compared_steps: 60          # of random play in each game, on which the simulator must match TextWorld
  focus: medium                 # the difficulty at which encoders are fine-tuned and text is reworded
  seeds: [0, 1, 2, 3, 4]        # for fixed encoders, the controls and `unseen`
  episodes: 100                 # of training; each plays every training game
  evaluation_episodes: 5        # of each valid and test game

  sampled:                      # each seed's own games, at the focus, made from the benchmark's objects and places
    games: 10                   # in each of train, valid (known objects) and test (held-out objects)
    episodes: 50                # in place of twc.episodes
    at_once: 5                  # in place of agent.at_once
    more_seeds: []              # for fixed encoders and their checks, beside twc.seeds
    # Fixed encoders also play these, on which alone B1 and B3 are judged; [] takes the others. Seeds 0 to 7 were their pilot.
    claim_seeds: [30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53]
  search:                       # for each frozen encoder, one setting after another; [] leaves a setting as it is
    factors: [0.4, 1, 2.5]      # on agent.learning_rate, or on checks.actor_critic_rate
    discounts: [0.3, 0.5, 0.9]
    temperatures: [0.02, 0.05, 0.1]
    seeds: [100, 101, 102]      # whose sampled games it plays; no verdict uses them

  models:                       # name: `hash`, `words:` and a GloVe file or a model, or a Hugging Face name or folder
    hash: hash
    simple: words:sentence-transformers/all-MiniLM-L6-v2  # a stand-in; the paper's is words:glove.6B.300d.txt
    albert: albert/albert-base-v2
    roberta: FacebookAI/roberta-base
    mpnet: sentence-transformers/all-mpnet-base-v2        # a stand-in; the paper's is microsoft/mpnet-base
    xlnet: xlnet/xlnet-base-cased
    minilm: sentence-transformers/all-MiniLM-L6-v2
  encoders: [hash, simple, albert, roberta, minilm]  # those that play, fixed
  reworded: [hash, simple, albert, roberta]  # those that also play reworded text, as do twc.finetuning.encoders

  agent:                        # the paper's agent
    algorithm: td               # or `actor_critic`
    reader: mean                # how token vectors become one: `mean`; the paper's `gru`; or `phrase_gru`, on each phrase
    memory: true                # whether it knows of each command what brought it up, and if it was tried [false]
    blank: false                # a control: it reads nothing of the observation, the room or the inventory [false]
    phrases: 200                # the most that are read of the observation, and of the room's description
    width: 64
    at_once: 10                 # episodes stepped together; td updates once a step
    learning_rate: 1e-3
    discount: 0.5
    clip: 5.0                   # the largest norm of a gradient
    temperature: 0.05           # td: of the softmax over commands; 0 is greedy
    batch: 64                   # td: transitions
    replay: 10000               # td: transitions kept; half of a batch comes from the best episodes
    target_every: 50            # td: updates between copies to the target network
    horizon: 3                  # actor_critic: steps between updates
    entropy: 0.01               # actor_critic: the weight of its bonus

  finetuning:                   # by the agent's own loss, in bursts spread over its training
    encoders: [minilm]          # at every difficulty, and on sampled games; the first also gets the arms below
    once: [roberta]             # the paper's large ones, on the stored games at the focus alone
    once_seeds: 5               # how many of the seeds below those get
    seeds: [0, 1, 2, 3, 4]
    learning_rate: 1e-4
    bursts: 3
    once_bursts: 4
    updates: 15                 # in a burst; the games' text is encoded afresh after so many
    once_updates: 75            # 0 takes `updates`
    batch: 4
    continuous_batch: 2         # of one more arm, tuned at every update of the agent; 0 leaves it out
    continuous_refresh: 25      # its `updates`
    sweep: [1e-5, 1e-3]         # other learning rates
    lora_rank: 0                # a cure, such as 8; 0 leaves it out
    lora_learning_rate: 1e-3
    anchor: 0.0                 # a cure, such as 1: the weight of a penalty on moving from the pretrained vectors
    regularizers: {}            # your own, each one more arm, such as {cosine: "custom/cosine_regularizer.py:Cosine"}

  unseen:                       # the tidier, our hand-designed agent
    encoder: mpnet
    episodes: 40                # of random play to learn from
    discount: 0.9               # the worth of a command that leads to a score, against one that scores
    patience: 0.5               # the share of that worth left after each try
    analogy: 0.15               # how far a score, or a failure, sways it on like things and places
    generated_games: 100        # with held-out objects, to confirm its test scores

  paraphrase:                   # a stand-in; the paper's is eugenesiow/bart-paraphrase, with the prompt "{text}"
    model: google/flan-t5-base
    prompt: "Write a sentence with these words: {words}"  # {words} is the phrase without its articles
  probe: "the {word}"           # stands for a word in measures of drift; RoBERTa's vector of a bare one shows its tokens
  substitution: 0.5             # the chance that a word gives way to a synonym or a hypernym
  agents: {}                    # your own, to play beside ours, such as {overlap: "custom/word_overlap.py:WordOverlap"}

  checks:                       # what might explain a gap to the paper's tables
    encoder: roberta            # the language model that `gru` and `blank` train
    seeds: [0, 1, 2]
    actor_critic: [medium]      # where every encoder is also trained by actor-critic
    actor_critic_rate: 1e-3     # in place of agent.learning_rate
    actor_critic_clip: 5.0      # in place of agent.clip
    gru: [medium]               # where `encoder`, hash and simple are also trained with GRUs, and no memory
    blank: [medium, hard]       # where `encoder` is also trained with a blank state, with no memory, and with both
    temperatures: [0.0]         # at which every fixed encoder also plays

jericho:                        # claims B5 and B7, and the Zork halves of B1, B4 and B6
  # The first has most of the agents. A game is one of the paper's five, the path of another story that Jericho supports, or
  # `practice` or `practice2`, which are ours.
  games: [zork1, detective, pentari, inhumane, enchanter]
  unplayed: [inhumane, enchanter]  # not by the paper's agent: the published DRRN stays at 0 and 20 points there
  more_seeds: []                # for frozen encoders on the first game, beside `seeds`
  # They also play these, on which alone B1 is judged; [] takes the others. Seeds 0 to 4 were its pilot.
  claim_seeds: [30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45]
  steps: 20000                  # commands in a run on the first game, over all episodes
  other_steps: 8000             # on each of the others
  random_steps: 2000            # in random play; 0 takes other_steps
  episode_steps: 100            # the most in an episode
  encoders: [hash, simple]      # names in twc.models that play the first game, fixed, beside `probed`
  perturbed_episodes: 8         # of each kind of text, for `hash` and `probed` after training; 0 leaves them out

  agent:                        # the paper's agent; keys as in twc.agent
    algorithm: td
    reader: mean
    phrases: 200
    width: 64
    at_once: 8
    learning_rate: 5e-4
    discount: 0.9
    clip: 5.0
    temperature: 0.5
    batch: 64
    replay: 10000
    target_every: 20
    horizon: 20
    entropy: 0.01

  compared:                     # plays the other games, fixed and fine-tuned; keys as in twc.finetuning
    encoder: albert
    learning_rate: 1e-4
    bursts: 4
    updates: 20
    batch: 4

  probed:                       # plays the first game both ways; it is then drawn by t-SNE, and tried on twc.focus
    encoder: roberta
    learning_rate: 1e-4
    bursts: 4
    updates: 75
    batch: 4
  also_tuned: []                # they play the first game both ways too, with the settings of `probed`
  gru: [hash, simple, roberta]  # they also play the first game, fixed, with the reader `phrase_gru`
  blank: [hash]                 # and these with a blank state
  also_seeds: 3                 # how many of `seeds` the last three lists get
  tsne_seeds: 5
  probe: "the {word}"           # as twc.probe
  words: [bloody axe, kitchen, egg, chicken, nest]  # their vectors are recorded during fine-tuning, with the probe vocabulary's

  unseen:                       # the explorer, our hand-designed agent; it also plays the first game with no network
    encoder: minilm
    steps: 16000                # commands that it chooses
    total_steps: 800000         # the most, with those that it replays
    other_seeds: 2              # how many of `seeds` play the other games
    episode_steps: 25           # that it chooses after each return
    breadth: 0.3                # how far below the best score, as a share of it, returns reach; falls to 0
    trust: 0.3                  # the weight of the network's ratings beside the bonuses

profiles:
  laptop: {}                    # real conclusions, on two cores
  smoke:                        # every stage runs, and no number means anything
    seeds: [0, 1]
    workers: 1                  # starting a worker takes longer than any of its jobs
    e3b: {steps: 32, games: 2, horizon: 8, epochs: 1, minibatches: 2, glyph_width: 2, width: 8}
    headline:
      data: {levels: 8, detour_episodes: 1}
      paper: {layers: 1, width: 16, heads: 2, batch: 2, steps: 10}
      transformer: {width: 16, batch: 2, steps: 10}
      unseen: {width: 16, heads: 2, batch: 2, steps: 10}
      evaluation: {levels: 2, episodes: 1}
    minihack:
      data:
        tasks: [MiniHack-MultiRoom-N6-v0, MiniHack-MazeWalk-9x9-v0]
        levels: 8
        detour_episodes: 1
        surveyed_levels: 1
      also_trained: [paper]
      transformer: {width: 16, batch: 2, steps: 4}
      paper: {layers: 1, width: 16, heads: 2, context: 512, episodes_per_sequence: 3, batch: 2, steps: 4}
      unseen: {width: 16, heads: 2, batch: 2, steps: 4}
      evaluation:
        tasks: [MiniHack-MazeWalk-15x15-v0, MiniHack-Memento-F2-v0]
        levels: 2
        episodes: 1
        step_limit: 20
        limited_tasks:
          [MiniHack-MazeWalk-15x15-v0, MiniHack-Memento-F2-v0, MiniHack-MultiRoom-N6-v0, MiniHack-MazeWalk-9x9-v0]
      curves: {shots: [0, 1, 3], training_levels: 1, snapshots: 2, untouched_tasks: [MiniHack-Room-Dark-5x5-v0]}
      ablations:
        steps: 4
        zero_shot_levels: 1
        more_seeds: []
        reward_seeds: []
        diversity_seeds: []
        tasks: [MiniHack-MazeWalk-15x15-v0]
        burstiness: [0.0, 1.0]
        stochasticity: {levels: 3, sticky: [0.0, 0.3], switches: {steps: 4}}
        dataset_size: [4, 8]
        model_size: {layers: [1, 2], width: [16, 16], heads: [2, 2]}
        task_diversity: [[MiniHack-MultiRoom-N6-v0]]
        recipe: [[encoder, view]]
        architecture_steps: 3
        architecture: [map_bias, detours]
      failure_modes: {tasks: [MiniHack-MazeWalk-15x15-v0, MiniHack-Memento-F2-v0, MiniHack-LavaCrossingS9N2-v0], episodes: 1}
      lookup: {levels: 1}
    scaling:
      seeds: [0, 1]
      levels: 4
      episodes: 2
      paper: {layers: 1, width: 16, episodes_per_sequence: 3, batch: 2, steps: 4}
      snapshots: 2
      evaluation: {tasks: [MiniHack-MazeWalk-15x15-v0], levels: 1, step_limit: 20}
      training_levels: 1
      switch_steps: 2
      switches: [{coordinates: 1.1}]
      experts: {task: MiniHack-Room-Random-5x5-v0, levels: 2, demonstrated_levels: 4}
    procgen:
      experts: {surveyed_levels: 1}
      data: {tasks: [procgen-maze, procgen-miner], levels: 3, episodes: 2}
      also_trained: [paper]
      transformer: {width: 16, steps: 4}
      bc: {channels: 2, batch: 2}
      paper: {layers: 1, width: 16, heads: 2, channels: 2, episodes_per_sequence: 2, batch: 2, steps: 4}
      unseen: {layers: 1, width: 16, channels: 2, episodes_per_sequence: 2, steps: 4}
      evaluation: {tasks: [procgen-jumper], levels: 2, step_limit: 20, shots: [0, 1, 2], training_levels: 1, control_levels: 2}
    rules:
      kinds: [goal, hazard]
      data: {rules: 3, episodes: 12}
      transformer: {width: 16, heads: 2, glyph_width: 8, episodes_per_sequence: 3, shots: 2, batch: 2, steps: 4}
      steps_alone: 3
      steps_left_out: 3
      transformer_plain: {layers: 2, width: 16, heads: 2, episodes_per_sequence: 3, batch: 2, steps: 4}
      unseen: {width: 16, heads: 2, episodes_per_sequence: 3, batch: 2, steps: 4}
      evaluation: {rules: 1, levels: 2, shots: [0, 2], layouts: [walled]}
      counts: {kinds: [goal], rules: [1, 3]}
    twc:
      games: {source: generated, difficulties: [easy, medium], per_split: 1, steps: 12, compared_steps: 20}
      focus: easy
      seeds: [0, 1]
      episodes: 4
      evaluation_episodes: 1
      encoders: [hash, simple, minilm]
      reworded: [hash]
      sampled: {games: 1, episodes: 2, at_once: 1, claim_seeds: []}
      search: {factors: [1], discounts: [], temperatures: [], seeds: [100]}
      agent: {width: 16, at_once: 2, batch: 8}
      finetuning:
        {once: [], seeds: [0], bursts: 1, updates: 2, batch: 2, continuous_batch: 0, sweep: [1e-3], lora_rank: 8, anchor: 1.0}
      unseen: {encoder: minilm, episodes: 10, generated_games: 4}
      paraphrase: {model: google/flan-t5-small}
      checks: {encoder: minilm, seeds: [0], actor_critic: [easy], gru: [easy], blank: [easy]}
    jericho:
      games: [practice, practice2]
      claim_seeds: []
      steps: 30
      other_steps: 20
      random_steps: 0
      perturbed_episodes: 1
      gru: [hash]
      blank: []
      episode_steps: 5
      agent: {width: 16, at_once: 2, batch: 8}
      compared: {encoder: minilm, bursts: 1, updates: 2, batch: 2}
      probed: {encoder: minilm, bursts: 1, updates: 2, batch: 2}
      tsne_seeds: 2
      unseen: {steps: 30, episode_steps: 5, other_seeds: 0}
  paper:                        # the paper's sizes; `steps` is 25 epochs
    compute: {device: auto, compile: true, tokens_at_once: 16384, loaders: 4, ranks: 0, scheduler: auto}
    e3b: {steps: 50e6, horizon: 80, learning_rate: 1e-4, trace: 0.95, glyph_width: 64, width: 1024, bonus: 1.0}
    headline:
      data: {levels: 100000, episodes: 5, expert: e3b}
      paper:
        layers: 12
        width: 768
        heads: 12
        glyph_width: 64
        memory: 128
        dropout: 0.2
        batch: 64
        steps: 65000
        learning_rate: 1e-4
        final_learning_rate: 1e-6
      transformer: {layers: 4, width: 128, heads: 4, batch: 64, steps: 20000, learning_rate: 1e-3, muon_rate: 0.005}
      unseen: {layers: 4, width: 128, batch: 64, steps: 20000, learning_rate: 1e-3, final_learning_rate: 1e-5}
    minihack:
      data: {levels: 100000, episodes: 5, expert: e3b, surveyed_levels: 100}
      also_trained: [paper]
      transformer:
        layers: 12
        width: 768
        heads: 12
        glyph_width: 64
        episodes_per_sequence: 8
        dropout: 0.2
        batch: 64
        steps: 24500
        learning_rate: 1e-4
        final_learning_rate: 1e-6
        muon_rate: 0.002
      paper:
        layers: 12
        width: 768
        heads: 12
        glyph_width: 64
        context: 16384          # the paper's 2,048 tokens do not hold seven demonstrations of MazeWalk-45x19
        memory: 128
        episodes_per_sequence: 8
        dropout: 0.2
        batch: 64
        steps: 24500
        learning_rate: 1e-4
        final_learning_rate: 1e-6
      unseen: {layers: 4, width: 128, batch: 64, steps: 24500, learning_rate: 1e-3, final_learning_rate: 1e-5}
      evaluation: {levels: 20, episodes: 5, limited_tasks: []}
      curves: {shots: [0, 1, 2, 3, 4, 5, 6, 7], training_levels: 20, training_episodes: 5}
      ablations:
        steps: 65000
        episodes_per_sequence: 3
        zero_shot_levels: 20
        more_seeds: []
        reward_seeds: []
        diversity_seeds: []
        architecture_steps: 0
        stochasticity: {levels: 100000, switches: {steps: 65000}}
        dataset_size: [2000, 10000, 30000, 100000]
        model_size: {layers: [4, 6, 8, 12, 12], width: [128, 256, 512, 768, 1024], heads: [4, 8, 8, 12, 16]}
      failure_modes: {episodes: 5}
    scaling:                    # the paper's smallest shape
      levels: 100000
      episodes: 5
      paper:
        layers: 4
        width: 128
        heads: 4
        glyph_width: 64
        memory: 128
        dropout: 0.2
        batch: 64
        steps: 24500
        learning_rate: 1e-4
        final_learning_rate: 1e-6
      snapshots: 8
      evaluation: {levels: 20, episodes: 5, limited_tasks: []}
      switch_steps: 3500
      experts: {demonstrated_levels: 100000}
    procgen:                    # the paper's largest shape; `steps` is 100 epochs
      experts: {kind: ppo, surveyed_levels: 100}
      data: {levels: 10000, episodes: 5}
      also_trained: [paper]
      bc: {channels: 32, excerpt: 0, batch: 64}
      transformer:
        layers: 18
        width: 1024
        heads: 16
        episodes_per_sequence: 5
        excerpt: 0
        dropout: 0.2
        batch: 64
        steps: 187500
        learning_rate: 1e-4
        final_learning_rate: 1e-6
        muon_rate: 0.002
      paper:
        layers: 18
        width: 1024
        heads: 16
        channels: 32
        dropout: 0.2
        batch: 64
        steps: 187500
        learning_rate: 1e-4
        final_learning_rate: 1e-6
      unseen: {layers: 4, width: 128, heads: 4, channels: 32, neighbours: 20, batch: 64, steps: 20000, learning_rate: 1e-3}
      evaluation: {levels: 100, episodes: 5, step_limit: 6000, shots: [0, 1, 2, 3, 4], training_levels: 100, control_levels: 100}
    rules:                      # no paper has this part; these are our larger sizes
      data: {rules: 1920, episodes: 122880}
      transformer: {layers: 5, width: 128, glyph_width: 48, batch: 64, steps: 20000, learning_rate: 1e-3, muon_rate: 0.005}
      steps_alone: 10000
      steps_left_out: 20000
      transformer_plain: {layers: 5, width: 128, batch: 64, steps: 20000, learning_rate: 1e-3, muon_rate: 0.005}
      unseen: {layers: 4, width: 128, batch: 64, steps: 20000, learning_rate: 1e-3, final_learning_rate: 1e-5}
      evaluation: {rules: 18, levels: 30}
      counts: {kinds: [controls, goal, cue], rules: [2, 6, 12, 24, 96, 1920]}
    twc:
      models: {simple: "words:glove.6B.300d.txt", mpnet: microsoft/mpnet-base}
      encoders: [hash, simple, albert, roberta, mpnet, xlnet]
      reworded: [hash, simple, albert, roberta, mpnet, xlnet]
      agent:
        reader: gru
        memory: false
        width: 128
        at_once: 1
        learning_rate: 1e-4
        discount: 0.9
        temperature: 1.0
        target_every: 100
        horizon: 20
        entropy: 1e-4
      finetuning:
        {encoders: [albert, roberta], once: [], bursts: 99, updates: 50, batch: 64, continuous_batch: 64, lora_rank: 8, anchor: 1.0}
      search: {discounts: [], temperatures: []}
      sampled: {games: 20, episodes: 100, at_once: 1, claim_seeds: []}
      paraphrase: {model: eugenesiow/bart-paraphrase, prompt: "{text}"}
      checks: {actor_critic: [easy, medium, hard], actor_critic_rate: 3e-5, actor_critic_clip: 40.0, gru: [], blank: []}
    jericho:                    # the paper's 100,000 steps are each taken in 8 episodes at once
      unplayed: []
      steps: 800000
      other_steps: 800000
      claim_seeds: []
      perturbed_episodes: 100
      also_tuned: [albert]
      gru: []
      also_seeds: 5
      agent: {reader: gru, width: 128, learning_rate: 1e-4, temperature: 1.0, target_every: 100}
      compared: {bursts: 1000, updates: 100, batch: 64}
      probed: {bursts: 1000, updates: 100, batch: 64}
      unseen: {steps: 800000, other_seeds: 5}
