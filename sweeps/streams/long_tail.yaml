# Long-tailed CIFAR-100: 10,847 training images, from 500 a class down to 5. The test set stays balanced.
#
#   python -m raycl.sweep sweeps/streams/long_tail.yaml
#
# The tasks and the memory are those of Long-Tailed-CIL (Liu et al., ECCV 2022): 50 classes and then 10 tasks of 5, with
# 20 exemplars a class. Its figures are of a ResNet-32 from scratch, so none is quoted.
name: streams_long_tail
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, base: 50, increment: 5, memory_per_class: 20, imbalance: {ratio: 0.01, order: shuffled}}
  - {name: cifar100, base: 50, increment: 5, memory_per_class: 20, imbalance: {ratio: 0.01, order: ordered}}
methods: [zero_shot, ncm, lda, rda, ranpac, clip_adapter]
seeds: [0, 1, 2]
checkpoints: last
report:
  title: Long-tailed CIFAR-100
