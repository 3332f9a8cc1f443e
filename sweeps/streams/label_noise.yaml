# CIFAR-100 with wrong training labels, drawn by each run's seed. Test labels stay clean.
#
#   python -m raycl.sweep sweeps/streams/label_noise.yaml
#
# `next_label` is the noise that Mammoth calls asymmetric. `kind: superclass` confuses classes that look alike.
name: streams_label_noise
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10, label_noise: {rate: 0.4, kind: symmetric}}
  - {name: cifar100, tasks: 10, label_noise: {rate: 0.4, kind: next_label}}
methods: [zero_shot, ncm, lda, rda, ranpac, clip_adapter]
seeds: [0, 1, 2]
checkpoints: last
report:
  title: CIFAR-100 with wrong labels
