# The methods that leave the image tower frozen, on clean, long-tailed, noisy and blurry CIFAR-100, at their defaults.
#
#   python -m raycl.sweep sweeps/streams/frozen.yaml
#
# All four columns read the same stored features, so each image is encoded once. See docs/streams.md.
name: streams_frozen
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, label: clean, tasks: 10}
  - {name: cifar100, label: long-tailed, tasks: 10, imbalance: {ratio: 0.01}}
  - {name: cifar100, label: noisy, tasks: 10, label_noise: {rate: 0.4}}
  - {name: cifar100, label: blurry, tasks: 5, scenario: blurry}
methods: [zero_shot, ncm, lda, rda, ranpac, strata]
seeds: [0, 1, 2]
checkpoints: last
report:
  title: Frozen towers on four streams of CIFAR-100
