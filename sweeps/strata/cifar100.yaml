# `strata` beside the other closed-form heads on all of CIFAR-100, each at its defaults. See docs/strata.md.
#
#   python -m raycl.sweep sweeps/strata/cifar100.yaml
#
# Each image is encoded once, for all rows. For fewer images a class, add 'datasets.0.train_per_class=[1,5,20]'.
name: strata_cifar100
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10}
methods: [zero_shot, ncm, lda, fecam, rda, ranpac, layup, vis, strata]
checkpoints: last
transfer: false
