# `plan` checks params.yaml first, and then writes a small file for each notebook: the params that it reads, and
# fingerprints of its code cells, of the library code and packages that they import, and of the files that params name.
# A stage depends on that file, so it reruns when its result could change, and not for prose, comments or another
# stage's plots. `plan` always runs, since DVC cannot watch installed packages.
#
# A stage depends on an earlier one through that one's executed notebook, which holds a fingerprint of its results.
# Those and the plans are in git, since DVC cannot list what would run, with --dry, while a dependency is missing.
#
# Outputs persist. A stage replaces each file atomically, so an error or a kill deletes no result.
params:
  - params.yaml

stages:
  plan:
    cmd: unseen plan
    always_changed: true
    outs:
      - artifacts/plan: {cache: false, persist: true}

  # Each paper's method, written out in plain PyTorch. No other stage needs these two.
  annotated_in_context:
    cmd: unseen stage notebooks/annotated/01_in_context.ipynb
    deps: [artifacts/plan/annotated/01_in_context.json]
    outs:
      - reports/notebooks/annotated/01_in_context.ipynb: {cache: false, persist: true}
      - reports/figures/annotated_episodes.png: {cache: false, persist: true}
      - reports/figures/annotated_episodes.svg: {cache: false, persist: true}
      - reports/figures/annotated_masks.png: {cache: false, persist: true}
      - reports/figures/annotated_masks.svg: {cache: false, persist: true}
      - reports/figures/annotated_loss.png: {cache: false, persist: true}
      - reports/figures/annotated_loss.svg: {cache: false, persist: true}
      - reports/figures/annotated_success.png: {cache: false, persist: true}
      - reports/figures/annotated_success.svg: {cache: false, persist: true}
      - reports/figures/annotated_attention.png: {cache: false, persist: true}
      - reports/figures/annotated_attention.svg: {cache: false, persist: true}

  annotated_text_games:
    cmd: unseen stage notebooks/annotated/02_text_games.ipynb
    deps: [artifacts/plan/annotated/02_text_games.json]
    outs:
      - reports/notebooks/annotated/02_text_games.ipynb: {cache: false, persist: true}
      - reports/figures/annotated_cosines.png: {cache: false, persist: true}
      - reports/figures/annotated_cosines.svg: {cache: false, persist: true}
      - reports/figures/annotated_scores.png: {cache: false, persist: true}
      - reports/figures/annotated_scores.svg: {cache: false, persist: true}
      - reports/figures/annotated_ratings.png: {cache: false, persist: true}
      - reports/figures/annotated_ratings.svg: {cache: false, persist: true}
      - reports/figures/annotated_drift.png: {cache: false, persist: true}
      - reports/figures/annotated_drift.svg: {cache: false, persist: true}
      - reports/figures/annotated_tsne.png: {cache: false, persist: true}
      - reports/figures/annotated_tsne.svg: {cache: false, persist: true}

  # The headline. `dvc repro headline` runs this part alone.
  collect:
    cmd: unseen stage notebooks/in_context/01_collect.ipynb
    deps: [artifacts/plan/in_context/01_collect.json]
    outs:
      - artifacts/collect: {persist: true}
      - reports/notebooks/in_context/01_collect.ipynb: {cache: false, persist: true}
      - reports/figures/headline_episodes.png: {cache: false, persist: true}
      - reports/figures/headline_episodes.svg: {cache: false, persist: true}

  train:
    cmd: unseen stage notebooks/in_context/02_train.ipynb
    deps: [artifacts/plan/in_context/02_train.json, reports/notebooks/in_context/01_collect.ipynb]
    outs:
      - artifacts/train: {persist: true}
      - artifacts/live: {persist: true}
      - reports/notebooks/in_context/02_train.ipynb: {cache: false, persist: true}
      - reports/tables/headline_training.csv: {cache: false, persist: true}
      - reports/figures/headline_training.png: {cache: false, persist: true}
      - reports/figures/headline_training.svg: {cache: false, persist: true}

  evaluate:
    cmd: unseen stage notebooks/in_context/03_evaluate.ipynb
    deps: [artifacts/plan/in_context/03_evaluate.json, reports/notebooks/in_context/02_train.ipynb]
    outs:
      - artifacts/evaluate: {persist: true}
      - reports/notebooks/in_context/03_evaluate.ipynb: {cache: false, persist: true}
      - reports/tables/headline.csv: {cache: false, persist: true}

  headline:
    cmd: unseen stage notebooks/in_context/04_headline.ipynb
    deps:
      - artifacts/plan/in_context/04_headline.json
      - reports/notebooks/in_context/03_evaluate.ipynb
      - reports/tables/headline.csv
      - reports/tables/headline_training.csv
    outs:
      - reports/notebooks/in_context/04_headline.ipynb: {cache: false, persist: true}
      - reports/figures/headline.png: {cache: false, persist: true}
      - reports/figures/headline.svg: {cache: false, persist: true}
      - reports/figures/replays: {cache: false, persist: true}
      - reports/metrics/headline.json: {cache: false, persist: true}
      - reports/metrics/headline_training.csv: {cache: false, persist: true}

  # The whole MiniHack study. `dvc repro minihack` runs this part alone.
  minihack_collect:
    cmd: unseen stage notebooks/in_context/05_tasks.ipynb
    deps: [artifacts/plan/in_context/05_tasks.json]
    outs:
      - reports/notebooks/in_context/05_tasks.ipynb: {cache: false, persist: true}
      - artifacts/minihack/data: {persist: true}
      - artifacts/minihack/experts: {persist: true}
      - reports/tables/minihack_experts.csv: {cache: false, persist: true}

  minihack_train:
    cmd: unseen stage notebooks/in_context/06_train.ipynb
    deps: [artifacts/plan/in_context/06_train.json, reports/notebooks/in_context/05_tasks.ipynb]
    outs:
      - reports/notebooks/in_context/06_train.ipynb: {cache: false, persist: true}
      - reports/figures/minihack_learning.png: {cache: false, persist: true}
      - reports/figures/minihack_learning.svg: {cache: false, persist: true}
      - artifacts/minihack/train: {persist: true}
      - reports/tables/minihack_training.csv: {cache: false, persist: true}

  emergence:
    cmd: unseen stage notebooks/in_context/06a_emergence.ipynb
    deps: [artifacts/plan/in_context/06a_emergence.json, reports/notebooks/in_context/06_train.ipynb]
    outs:
      - reports/notebooks/in_context/06a_emergence.ipynb: {cache: false, persist: true}
      - artifacts/minihack/emergence: {persist: true}
      - reports/tables/minihack_emergence.csv: {cache: false, persist: true}
      - reports/figures/minihack_emergence.png: {cache: false, persist: true}
      - reports/figures/minihack_emergence.svg: {cache: false, persist: true}

  minihack_evaluate:
    cmd: unseen stage notebooks/in_context/07_curves.ipynb
    deps: [artifacts/plan/in_context/07_curves.json, reports/notebooks/in_context/06_train.ipynb]
    outs:
      - reports/notebooks/in_context/07_curves.ipynb: {cache: false, persist: true}
      - artifacts/minihack/curves: {persist: true}
      - reports/tables/minihack.csv: {cache: false, persist: true}
      - reports/figures/minihack_test_tasks.png: {cache: false, persist: true}
      - reports/figures/minihack_test_tasks.svg: {cache: false, persist: true}
      - reports/figures/minihack_training_tasks.png: {cache: false, persist: true}
      - reports/figures/minihack_training_tasks.svg: {cache: false, persist: true}

  # Ablations keep their runs in artifacts/minihack/shared, which is no stage's output, so that they can share them.
  ablation:
    foreach:
      burstiness: {notebook: 08_burstiness, table: artifacts/parts/ablations/burstiness.csv}
      stochasticity: {notebook: 09_stochasticity, table: artifacts/parts/ablations/stochasticity.csv}
      dataset_size: {notebook: 10_dataset_size, table: artifacts/parts/ablations/dataset_size.csv}
      model_size: {notebook: 11_model_size, table: artifacts/parts/ablations/model_size.csv}
      task_diversity: {notebook: 12_task_diversity, table: artifacts/parts/ablations/task_diversity.csv}
      reward_tokens: {notebook: 13_reward_tokens, table: artifacts/parts/ablations/reward_tokens.csv}
      architecture: {notebook: 14_architecture, table: reports/tables/architecture.csv} # Of the part `extras`.
      recipe: {notebook: 14a_recipe, table: artifacts/parts/ablations/recipe.csv}
    do:
      cmd: unseen stage notebooks/in_context/${item.notebook}.ipynb
      deps:
        - artifacts/plan/in_context/${item.notebook}.json
        - reports/notebooks/in_context/05_tasks.ipynb
      outs:
        - reports/notebooks/in_context/${item.notebook}.ipynb: {cache: false, persist: true}
        - ${item.table}: {cache: false, persist: true}
        - reports/figures/ablation_${key}.png: {cache: false, persist: true}
        - reports/figures/ablation_${key}.svg: {cache: false, persist: true}

  training_tasks:
    cmd: unseen stage notebooks/in_context/12a_training_tasks.ipynb
    deps: [artifacts/plan/in_context/12a_training_tasks.json, reports/notebooks/in_context/05_tasks.ipynb]
    outs:
      - reports/notebooks/in_context/12a_training_tasks.ipynb: {cache: false, persist: true}
      - reports/tables/minihack_known_tasks.csv: {cache: false, persist: true}
      - reports/figures/minihack_known_tasks.png: {cache: false, persist: true}
      - reports/figures/minihack_known_tasks.svg: {cache: false, persist: true}

  failure_modes:
    cmd: unseen stage notebooks/in_context/15_failure_modes.ipynb
    deps: [artifacts/plan/in_context/15_failure_modes.json, reports/notebooks/in_context/06_train.ipynb]
    outs:
      - reports/notebooks/in_context/15_failure_modes.ipynb: {cache: false, persist: true}
      - artifacts/minihack/failure_modes: {persist: true}
      - reports/tables/failure_modes.csv: {cache: false, persist: true}
      - reports/figures/failure_modes.png: {cache: false, persist: true}
      - reports/figures/failure_modes.svg: {cache: false, persist: true}
      - reports/figures/mode_replays: {cache: false, persist: true}

  lookup:
    cmd: unseen stage notebooks/in_context/16_lookup.ipynb
    deps: [artifacts/plan/in_context/16_lookup.json, reports/notebooks/in_context/06_train.ipynb]
    outs:
      - reports/notebooks/in_context/16_lookup.ipynb: {cache: false, persist: true}
      - artifacts/minihack/lookup: {persist: true}
      - reports/tables/minihack_lookup.csv: {cache: false, persist: true}
      - reports/figures/minihack_lookup.png: {cache: false, persist: true}
      - reports/figures/minihack_lookup.svg: {cache: false, persist: true}

  minihack:
    cmd: unseen stage notebooks/in_context/17_results.ipynb
    deps:
      - artifacts/plan/in_context/17_results.json
      - reports/notebooks/in_context/08_burstiness.ipynb
      - reports/notebooks/in_context/09_stochasticity.ipynb
      - reports/notebooks/in_context/10_dataset_size.ipynb
      - reports/notebooks/in_context/11_model_size.ipynb
      - reports/notebooks/in_context/12_task_diversity.ipynb
      - reports/notebooks/in_context/13_reward_tokens.ipynb
      - reports/notebooks/in_context/14a_recipe.ipynb
      - reports/tables/minihack.csv
      - reports/tables/minihack_experts.csv
      - reports/tables/minihack_emergence.csv
      - reports/tables/minihack_known_tasks.csv
      - reports/tables/minihack_lookup.csv
      - reports/tables/failure_modes.csv
    outs:
      - reports/notebooks/in_context/17_results.ipynb: {cache: false, persist: true}
      - reports/tables/ablations.csv: {cache: false, persist: true}

  # The paper's own recipe and experts. `dvc repro scaling` runs this part alone. It shares the ablations' store of runs.
  scaling_curves:
    cmd: unseen stage notebooks/in_context/21_scaling.ipynb
    deps: [artifacts/plan/in_context/21_scaling.json]
    outs:
      - reports/notebooks/in_context/21_scaling.ipynb: {cache: false, persist: true}
      - reports/tables/scaling.csv: {cache: false, persist: true}
      - reports/figures/scaling.png: {cache: false, persist: true}
      - reports/figures/scaling.svg: {cache: false, persist: true}

  scaling_switches:
    cmd: unseen stage notebooks/in_context/22_switches.ipynb
    deps: [artifacts/plan/in_context/22_switches.json, reports/tables/scaling.csv]
    outs:
      - reports/notebooks/in_context/22_switches.ipynb: {cache: false, persist: true}
      - reports/tables/scaling_switches.csv: {cache: false, persist: true}
      - reports/figures/scaling_switches.png: {cache: false, persist: true}
      - reports/figures/scaling_switches.svg: {cache: false, persist: true}

  e3b:
    cmd: unseen stage notebooks/in_context/23_e3b.ipynb
    deps: [artifacts/plan/in_context/23_e3b.json]
    outs:
      - reports/notebooks/in_context/23_e3b.ipynb: {cache: false, persist: true}
      - reports/tables/e3b.csv: {cache: false, persist: true}
      - reports/tables/e3b_students.csv: {cache: false, persist: true}
      - reports/figures/e3b.png: {cache: false, persist: true}
      - reports/figures/e3b.svg: {cache: false, persist: true}

  scaling:
    cmd: unseen stage notebooks/in_context/24_paper_claims.ipynb
    deps:
      - artifacts/plan/in_context/24_paper_claims.json
      - reports/notebooks/in_context/21_scaling.ipynb
      - reports/tables/scaling_switches.csv
      - reports/tables/e3b.csv
    outs:
      - reports/notebooks/in_context/24_paper_claims.ipynb: {cache: false, persist: true}
      - reports/tables/scaling_known_tasks.csv: {cache: false, persist: true}
      - reports/tables/scaling_modes.csv: {cache: false, persist: true}
      - reports/figures/scaling_known_tasks.png: {cache: false, persist: true}
      - reports/figures/scaling_known_tasks.svg: {cache: false, persist: true}
      - reports/figures/scaling_modes.png: {cache: false, persist: true}
      - reports/figures/scaling_modes.svg: {cache: false, persist: true}

  # Procgen. `dvc repro procgen` runs this part alone.
  procgen_collect:
    cmd: unseen stage notebooks/in_context/18_procgen_games.ipynb
    deps: [artifacts/plan/in_context/18_procgen_games.json]
    outs:
      - reports/notebooks/in_context/18_procgen_games.ipynb: {cache: false, persist: true}
      - artifacts/procgen/data: {cache: false, persist: true} # Too large to keep twice.
      - artifacts/procgen/experts: {persist: true}
      - reports/tables/procgen_experts.csv: {cache: false, persist: true}

  procgen_train:
    cmd: unseen stage notebooks/in_context/19_procgen_train.ipynb
    deps: [artifacts/plan/in_context/19_procgen_train.json, reports/notebooks/in_context/18_procgen_games.ipynb]
    outs:
      - reports/notebooks/in_context/19_procgen_train.ipynb: {cache: false, persist: true}
      - artifacts/procgen/train: {persist: true}
      - reports/tables/procgen_training.csv: {cache: false, persist: true}
      - reports/figures/procgen_training.png: {cache: false, persist: true}
      - reports/figures/procgen_training.svg: {cache: false, persist: true}

  procgen:
    cmd: unseen stage notebooks/in_context/20_procgen.ipynb
    deps:
      - artifacts/plan/in_context/20_procgen.json
      - reports/notebooks/in_context/19_procgen_train.ipynb
      - reports/tables/procgen_experts.csv
    outs:
      - reports/notebooks/in_context/20_procgen.ipynb: {cache: false, persist: true}
      - artifacts/procgen/curves: {persist: true}
      - reports/tables/procgen.csv: {cache: false, persist: true}
      - reports/figures/procgen_replays: {cache: false, persist: true}
      - reports/figures/procgen_test_games.png: {cache: false, persist: true}
      - reports/figures/procgen_test_games.svg: {cache: false, persist: true}
      - reports/figures/procgen_stickier_games.png: {cache: false, persist: true}
      - reports/figures/procgen_stickier_games.svg: {cache: false, persist: true}
      - reports/figures/procgen_training_games.png: {cache: false, persist: true}
      - reports/figures/procgen_training_games.svg: {cache: false, persist: true}

  # The method on a user's own environment, through the public functions alone.
  tutorial:
    cmd: unseen stage notebooks/tutorial/01_minigrid.ipynb
    deps: [artifacts/plan/tutorial/01_minigrid.json]
    outs:
      - reports/notebooks/tutorial/01_minigrid.ipynb: {cache: false, persist: true}
      - reports/figures/tutorial_tasks.png: {cache: false, persist: true}
      - reports/figures/tutorial_tasks.svg: {cache: false, persist: true}
      - reports/figures/tutorial_success.png: {cache: false, persist: true}
      - reports/figures/tutorial_success.svg: {cache: false, persist: true}
      - reports/figures/tutorial_attention.png: {cache: false, persist: true}
      - reports/figures/tutorial_attention.svg: {cache: false, persist: true}

  # Hidden rules. `dvc repro rules` runs this part alone. Its stages share their runs in artifacts/rules/shared.
  rules_tasks:
    cmd: unseen stage notebooks/rules/01_tasks.ipynb
    deps: [artifacts/plan/rules/01_tasks.json]
    outs:
      - reports/notebooks/rules/01_tasks.ipynb: {cache: false, persist: true}
      - reports/tables/rules_scripts.csv: {cache: false, persist: true}
      - reports/figures/rules_tasks.png: {cache: false, persist: true}
      - reports/figures/rules_tasks.svg: {cache: false, persist: true}

  rules_inference:
    cmd: unseen stage notebooks/rules/02_inference.ipynb
    deps: [artifacts/plan/rules/02_inference.json, reports/tables/rules_scripts.csv]
    outs:
      - artifacts/rules/train: {persist: true}
      - reports/notebooks/rules/02_inference.ipynb: {cache: false, persist: true}
      - reports/tables/rules.csv: {cache: false, persist: true}
      - reports/figures/rules_demonstrations.png: {cache: false, persist: true}
      - reports/figures/rules_demonstrations.svg: {cache: false, persist: true}
      - reports/figures/rules_layouts.png: {cache: false, persist: true}
      - reports/figures/rules_layouts.svg: {cache: false, persist: true}
      - reports/figures/rules_replays: {cache: false, persist: true}

  rules:
    cmd: unseen stage notebooks/rules/03_counts.ipynb
    deps: [artifacts/plan/rules/03_counts.json, reports/notebooks/rules/02_inference.ipynb]
    outs:
      - reports/notebooks/rules/03_counts.ipynb: {cache: false, persist: true}
      - reports/tables/rules_counts.csv: {cache: false, persist: true}
      - reports/figures/rules_counts.png: {cache: false, persist: true}
      - reports/figures/rules_counts.svg: {cache: false, persist: true}

  # The hand-designed agents. `dvc repro extras` runs this part alone, with the stages that make its data.
  route_follower:
    cmd: unseen stage notebooks/extras/01_route_follower.ipynb
    deps: [artifacts/plan/extras/01_route_follower.json, reports/notebooks/in_context/05_tasks.ipynb]
    outs:
      - artifacts/extras/route_follower: {persist: true}
      - reports/notebooks/extras/01_route_follower.ipynb: {cache: false, persist: true}
      - reports/tables/route_follower.csv: {cache: false, persist: true}
      - reports/tables/minihack_attention.csv: {cache: false, persist: true}
      - reports/figures/route_follower_shots.png: {cache: false, persist: true}
      - reports/figures/route_follower_shots.svg: {cache: false, persist: true}
      - reports/figures/route_follower_lookup.png: {cache: false, persist: true}
      - reports/figures/route_follower_lookup.svg: {cache: false, persist: true}
      - reports/figures/minihack_attention.png: {cache: false, persist: true}
      - reports/figures/minihack_attention.svg: {cache: false, persist: true}

  retriever:
    cmd: unseen stage notebooks/extras/02_retriever.ipynb
    deps: [artifacts/plan/extras/02_retriever.json, reports/notebooks/in_context/18_procgen_games.ipynb]
    outs:
      - artifacts/extras/retriever: {persist: true}
      - reports/notebooks/extras/02_retriever.ipynb: {cache: false, persist: true}
      - reports/tables/retriever.csv: {cache: false, persist: true}
      - reports/figures/retriever_games.png: {cache: false, persist: true}
      - reports/figures/retriever_games.svg: {cache: false, persist: true}

  extras:
    cmd: unseen stage notebooks/extras/05_results.ipynb
    deps:
      - artifacts/plan/extras/05_results.json
      - reports/notebooks/extras/01_route_follower.ipynb
      - reports/notebooks/in_context/14_architecture.ipynb
      - reports/notebooks/extras/02_retriever.ipynb
      - reports/notebooks/extras/03_tidier.ipynb
      - reports/tables/jericho_unseen.csv
    outs:
      - reports/notebooks/extras/05_results.ipynb: {cache: false, persist: true}

  # TextWorld Commonsense. `dvc repro twc` runs this part alone.
  twc_games:
    cmd: unseen stage notebooks/text/01_games.ipynb
    deps: [artifacts/plan/text/01_games.json, data]
    outs:
      - artifacts/twc/games: {persist: true}
      - reports/notebooks/text/01_games.ipynb: {cache: false, persist: true}

  twc_reword:
    cmd: unseen stage notebooks/text/02_reword.ipynb
    deps: [artifacts/plan/text/02_reword.json, reports/notebooks/text/01_games.ipynb]
    outs:
      - reports/notebooks/text/02_reword.ipynb: {cache: false, persist: true}
      - reports/figures/twc_rewording.png: {cache: false, persist: true}
      - reports/figures/twc_rewording.svg: {cache: false, persist: true}
      - reports/tables/twc_rewording.csv: {cache: false, persist: true}
      - reports/tables/twc_samples.csv: {cache: false, persist: true}
      - reports/tables/twc_meaning.csv: {cache: false, persist: true}

  twc_fixed:
    cmd: unseen stage notebooks/text/03_fixed.ipynb
    deps: [artifacts/plan/text/03_fixed.json, reports/notebooks/text/01_games.ipynb]
    outs:
      - artifacts/twc/fixed: {persist: true}
      - artifacts/twc/checks: {persist: true}
      - reports/notebooks/text/03_fixed.ipynb: {cache: false, persist: true}
      - reports/figures/twc_frozen_learning.png: {cache: false, persist: true}
      - reports/figures/twc_frozen_learning.svg: {cache: false, persist: true}

  twc_finetune:
    cmd: unseen stage notebooks/text/04_finetune.ipynb
    deps:
      - artifacts/plan/text/04_finetune.json
      - reports/notebooks/text/01_games.ipynb
      - reports/notebooks/text/03_fixed.ipynb
    outs:
      - artifacts/twc/finetuned: {persist: true}
      - reports/notebooks/text/04_finetune.ipynb: {cache: false, persist: true}
      - reports/figures/twc_arms.png: {cache: false, persist: true}
      - reports/figures/twc_arms.svg: {cache: false, persist: true}

  twc_agents:
    cmd: unseen stage notebooks/text/05_agents.ipynb
    deps: [artifacts/plan/text/05_agents.json, reports/notebooks/text/01_games.ipynb]
    outs:
      - artifacts/twc/agents: {persist: true}
      - reports/notebooks/text/05_agents.ipynb: {cache: false, persist: true}
      - reports/figures/twc_baselines.png: {cache: false, persist: true}
      - reports/figures/twc_baselines.svg: {cache: false, persist: true}

  # It and `jericho` each bring degeneration.csv up to date, which joins their measures. So each part runs alone.
  degeneration:
    cmd: unseen stage notebooks/text/06_degeneration.ipynb
    deps:
      - artifacts/plan/text/06_degeneration.json
      - reports/notebooks/text/03_fixed.ipynb
      - reports/notebooks/text/04_finetune.ipynb
    outs:
      - reports/notebooks/text/06_degeneration.ipynb: {cache: false, persist: true}
      - reports/tables/twc_degeneration.csv: {cache: false, persist: true}
      - reports/vectors/twc.safetensors: {cache: false, persist: true}
      - reports/figures/degeneration.png: {cache: false, persist: true}
      - reports/figures/degeneration.svg: {cache: false, persist: true}
      - reports/figures/degeneration_updates.png: {cache: false, persist: true}
      - reports/figures/degeneration_updates.svg: {cache: false, persist: true}
      - reports/figures/degeneration_tsne.png: {cache: false, persist: true}
      - reports/figures/degeneration_tsne.svg: {cache: false, persist: true}

  twc:
    cmd: unseen stage notebooks/text/07_results.ipynb
    deps:
      - artifacts/plan/text/07_results.json
      - reports/notebooks/text/03_fixed.ipynb
      - reports/notebooks/text/04_finetune.ipynb
      - reports/notebooks/text/05_agents.ipynb
      - reports/tables/twc_degeneration.csv
      - reports/tables/twc_rewording.csv
      - reports/tables/twc_samples.csv
    outs:
      - reports/notebooks/text/07_results.ipynb: {cache: false, persist: true}
      - reports/figures/twc_new_objects.png: {cache: false, persist: true}
      - reports/figures/twc_new_objects.svg: {cache: false, persist: true}
      - reports/tables/twc.csv: {cache: false, persist: true}
      - reports/tables/twc_checks.csv: {cache: false, persist: true}
      - reports/tables/twc_generated.csv: {cache: false, persist: true}
      - reports/tables/twc_sampled.csv: {cache: false, persist: true}
      - reports/tables/twc_search.csv: {cache: false, persist: true}
      - reports/tables/twc_seen.csv: {cache: false, persist: true}
      - reports/tables/twc_training.csv: {cache: false, persist: true}
      - reports/figures/twc_learning.png: {cache: false, persist: true}
      - reports/figures/twc_learning.svg: {cache: false, persist: true}
      - reports/figures/twc_perturbations.png: {cache: false, persist: true}
      - reports/figures/twc_perturbations.svg: {cache: false, persist: true}
      - reports/figures/twc_finetuning.png: {cache: false, persist: true}
      - reports/figures/twc_finetuning.svg: {cache: false, persist: true}
      - reports/figures/twc_controls.png: {cache: false, persist: true}
      - reports/figures/twc_controls.svg: {cache: false, persist: true}
      - reports/figures/twc_scores.png: {cache: false, persist: true}
      - reports/figures/twc_scores.svg: {cache: false, persist: true}

  # Zork and the other stories. `dvc repro jericho` runs this part alone.
  jericho_train:
    cmd: unseen stage notebooks/text/08_stories.ipynb
    deps: [artifacts/plan/text/08_stories.json, data]
    outs:
      - artifacts/jericho/random: {persist: true}
      - artifacts/jericho/train: {cache: false, persist: true} # Each tuned encoder is too large to keep twice.
      - reports/notebooks/text/08_stories.ipynb: {cache: false, persist: true}
      - reports/tables/jericho.csv: {cache: false, persist: true}
      - reports/tables/jericho_training.csv: {cache: false, persist: true}
      - reports/tables/jericho_checks.csv: {cache: false, persist: true}
      - reports/figures/jericho_learning.png: {cache: false, persist: true}
      - reports/figures/jericho_learning.svg: {cache: false, persist: true}
      - reports/figures/jericho_other_games.png: {cache: false, persist: true}
      - reports/figures/jericho_other_games.svg: {cache: false, persist: true}
      - reports/figures/jericho_perturbations.png: {cache: false, persist: true}
      - reports/figures/jericho_perturbations.svg: {cache: false, persist: true}

  jericho_transfer:
    cmd: unseen stage notebooks/text/09_transfer.ipynb
    deps:
      - artifacts/plan/text/09_transfer.json
      - reports/notebooks/text/08_stories.ipynb
      - reports/notebooks/text/01_games.ipynb
    outs:
      - artifacts/jericho/transfer: {persist: true}
      - reports/notebooks/text/09_transfer.ipynb: {cache: false, persist: true}
      - reports/tables/jericho_transfer.csv: {cache: false, persist: true}
      - reports/figures/jericho_transfer.png: {cache: false, persist: true}
      - reports/figures/jericho_transfer.svg: {cache: false, persist: true}

  jericho:
    cmd: unseen stage notebooks/text/10_zork.ipynb
    deps:
      - artifacts/plan/text/10_zork.json
      - reports/notebooks/text/08_stories.ipynb
      - reports/tables/jericho.csv
      - reports/tables/jericho_training.csv
      - reports/tables/jericho_transfer.csv
    outs:
      - reports/notebooks/text/10_zork.ipynb: {cache: false, persist: true}
      - reports/tables/jericho_degeneration.csv: {cache: false, persist: true}
      - reports/tables/jericho_pairs.csv: {cache: false, persist: true}
      - reports/vectors/jericho.safetensors: {cache: false, persist: true}
      - reports/figures/jericho_updates.png: {cache: false, persist: true}
      - reports/figures/jericho_updates.svg: {cache: false, persist: true}
      - reports/figures/jericho_tsne.png: {cache: false, persist: true}
      - reports/figures/jericho_tsne.svg: {cache: false, persist: true}
      - reports/figures/jericho_ranks.png: {cache: false, persist: true}
      - reports/figures/jericho_ranks.svg: {cache: false, persist: true}
      - reports/figures/jericho_pairs.png: {cache: false, persist: true}
      - reports/figures/jericho_pairs.svg: {cache: false, persist: true}

  # The hand-designed agents of the text games, which belong to the part `extras`.
  twc_unseen:
    cmd: unseen stage notebooks/extras/03_tidier.ipynb
    deps: [artifacts/plan/extras/03_tidier.json, reports/notebooks/text/01_games.ipynb]
    outs:
      - artifacts/twc/unseen: {persist: true}
      - reports/notebooks/extras/03_tidier.ipynb: {cache: false, persist: true}
      - reports/tables/twc_unseen.csv: {cache: false, persist: true}
      - reports/figures/twc_agents_scores.png: {cache: false, persist: true}
      - reports/figures/twc_agents_scores.svg: {cache: false, persist: true}
      - reports/figures/twc_agents_moves.png: {cache: false, persist: true}
      - reports/figures/twc_agents_moves.svg: {cache: false, persist: true}

  jericho_unseen:
    cmd: unseen stage notebooks/extras/04_explorer.ipynb
    deps: [artifacts/plan/extras/04_explorer.json, data]
    outs:
      - artifacts/jericho/unseen: {persist: true}
      - reports/notebooks/extras/04_explorer.ipynb: {cache: false, persist: true}
      - reports/tables/jericho_unseen.csv: {cache: false, persist: true}
      - reports/figures/jericho_unseen.png: {cache: false, persist: true}
      - reports/figures/jericho_unseen.svg: {cache: false, persist: true}

  # These two take whichever parts have tables: `dvc repro --single-item closing report` runs no other stage.
  closing:
    cmd: unseen stage notebooks/99_closing.ipynb
    always_changed: true
    deps: [reports/tables]
    outs:
      - reports/notebooks/99_closing.ipynb: {cache: false, persist: true}
      - reports/figures/factors.png: {cache: false, persist: true}
      - reports/figures/factors.svg: {cache: false, persist: true}
      - reports/figures/findings.png: {cache: false, persist: true}
      - reports/figures/findings.svg: {cache: false, persist: true}

  report:
    cmd: unseen report
    always_changed: true
    deps: [reports/notebooks, reports/tables, reports/figures]
    outs:
      - reports/claims.csv: {cache: false, persist: true}
      - reports/claim_parts.csv: {cache: false, persist: true}
      - reports/metrics/claims.json: {cache: false, persist: true}

metrics:
  - reports/metrics/headline.json
  - reports/metrics/claims.json
  # DVCLive writes these, and the curves below, while `train` runs. Every agent and seed has such a folder.
  - artifacts/live/transformer/seed-0/metrics.json

plots:
  - artifacts/live/transformer/seed-0/plots/metrics: {x: step}
  - reports/metrics/headline_training.csv:
      title: Predicting the expert on the training task
      x: share_of_training
      y: [transformer, transformer_single]
      y_label: accuracy
  - reports/figures/headline.png
