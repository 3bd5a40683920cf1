# `plan` checks params.yaml first, and then writes a small file for each notebook: the params that it reads,
# and a fingerprint of its code cells and of the library code that they import. A stage depends on that
# file, so it reruns when its result could change, and not for prose, comments or another stage's plots.
#
# Outputs persist. A stage replaces each file atomically, so an error or a kill deletes no result.
stages:
  plan:
    cmd: unseen plan
    deps: [params.yaml, notebooks, lib/unseen]
    params:
      - params.yaml:
    outs:
      - artifacts/plan: {cache: false, persist: true}

  collect:
    cmd: unseen stage notebooks/in_context/01_collect.ipynb
    deps: [artifacts/plan/in_context/01_collect.json]
    outs:
      - artifacts/collect: {persist: true}
      - artifacts/notebooks/in_context/01_collect.ipynb: {cache: false, persist: true}

  train:
    cmd: unseen stage notebooks/in_context/02_train.ipynb
    deps: [artifacts/plan/in_context/02_train.json, artifacts/collect]
    outs:
      - artifacts/train: {persist: true}
      - artifacts/notebooks/in_context/02_train.ipynb: {cache: false, persist: true}
      - reports/tables/headline_training.csv: {cache: false, persist: true}

  evaluate:
    cmd: unseen stage notebooks/in_context/03_evaluate.ipynb
    deps: [artifacts/plan/in_context/03_evaluate.json, artifacts/train]
    outs:
      - artifacts/evaluate: {persist: true}
      - artifacts/notebooks/in_context/03_evaluate.ipynb: {cache: false, persist: true}
      - reports/tables/headline.csv: {cache: false, persist: true}

  headline:
    cmd: unseen stage notebooks/in_context/04_headline.ipynb
    deps:
      - artifacts/plan/in_context/04_headline.json
      - artifacts/evaluate
      - reports/tables/headline.csv
      - reports/tables/headline_training.csv
    outs:
      - artifacts/notebooks/in_context/04_headline.ipynb: {cache: false, persist: true}
      - reports/figures/headline.png: {cache: false, persist: true}
      - reports/figures/headline.svg: {cache: false, persist: true}
      - reports/figures/headline_training.png: {cache: false, persist: true}
      - reports/figures/headline_training.svg: {cache: false, persist: true}
      - reports/figures/replays: {cache: false, persist: true}

  report:
    cmd: unseen report
    deps:
      - lib/unseen
      - notebooks
      - artifacts/notebooks
      - reports/tables
      - reports/figures
    outs:
      - reports/claims.csv: {cache: false, persist: true}
      - reports/site: {cache: false, persist: true}
