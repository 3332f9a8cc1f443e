# Each ingredient's share in `strata`: a row leaves one out. See docs/strata.md.
#
#   python -m raycl.sweep sweeps/strata/ablation.yaml
#
# The sums do not depend on how classes are divided into tasks, so one task is enough for Last.
name: strata_ablation
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 1, train_per_class: [5, 500]}
methods:
  - strata
  - {name: strata, label: no earlier blocks, params: {blocks: []}}
  - {name: strata, label: projected output, params: {unprojected: false}}
  - {name: strata, label: no random features, params: {random_features: 0}}
  - {name: strata, label: no covariance of the means, params: {between: 0}}
  - {name: strata, label: no names, params: {text_images: 0}}
checkpoints: last
