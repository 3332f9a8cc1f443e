# The two-dataset protocol, GTEP (Cha and Cho, arXiv:2403.09066): search on one half of CUB-200's classes, and report
# on the other. Both halves have the same scenario, and the search sees no image or class of the reported one.
#
#   python -m raycl.sweep sweeps/streams/gtep.yaml
#
# GTEP draws its 30 settings at random, and scores each on the first half's test images under five class orders. Here
# Optuna chooses them, and each is scored on validation images under one order.
name: gtep
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {benchmark: cub200, label: CUB-100 (first half), root: ~/data, classes: 100, tasks: 10, order_seed: per_seed}
  - {benchmark: cub200, label: CUB-100 (second half), root: ~/data, skip_classes: 100, tasks: 10, order_seed: per_seed}
methods:
  - {name: zero_shot, label: Zero-shot}
  - {name: ncm, label: Class means}
  - {name: lda, search: default}
  - {name: ranpac, search: default}
  - {name: clip_adapter, search: default}
  - {name: clap, label: CLAP, search: default}
search: {tune_on: CUB-100 (first half), trials: 30, metric: harmonic}
seeds: [0, 1, 2, 3, 4]
checkpoints: last
report:
  title: Settings from one half of CUB-200, results on the other
