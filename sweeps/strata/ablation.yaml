# Each ingredient's share in `strata`: each row changes one. See docs/strata.md.
#
#   python -m raycl.sweep sweeps/strata/ablation.yaml
#
# Last barely depends on how the classes are divided into tasks, so one task is enough.
name: strata_ablation
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 1, train_per_class: [5, 500]}
methods:
  - strata
  - {name: strata, label: no earlier blocks, params: {blocks: []}}
  - {name: strata, label: projected output, params: {unprojected: false}}
  - {name: strata, label: one mode, params: {modes: 1}}
  - {name: strata, label: no covariance of the means, params: {between: 0}}
  - {name: strata, label: no names, params: {text_images: 0}}
  - {name: strata, label: with random features, params: {random_features: 2048}}
checkpoints: last
