# `strata`'s defaults, unchanged, on other backbones and datasets. See docs/strata.md.
#
#   raycl run benchmarks/strata_elsewhere.yaml precision=bf16 datasets.fashion.root=FOLDER
#
# FOLDER has Fashion-MNIST (Xiao et al., arXiv:1708.07747) as train/CLASS/ and test/CLASS/, in its own order.
# The ResNet has neither blocks to read nor a text tower.
name: strata_elsewhere
backbone:
  - {model: ViT-B-32-quickgelu, pretrained: openai}
  - timm:resnet18.a1_in1k
datasets:
  - {name: cifar100, classes: 50, tasks: 2, train_per_class: 20, test_per_class: 20}
  - {name: fashion, root: fashion-mnist, tasks: 2, train_per_class: 50, test_per_class: 100}
  - {name: digits, tasks: 2, train_per_class: 50}
methods: [ncm, lda, fecam, rda, ranpac, strata]
checkpoints: last
transfer: false
