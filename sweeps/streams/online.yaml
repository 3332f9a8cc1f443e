# CIFAR-100 in one pass: ten disjoint tasks in batches of 64, with 3 updates a batch and a test every 1,000 images.
#
#   python -m raycl.sweep sweeps/streams/online.yaml
#
# Every row reads stored features. The replay methods train a linear head, as Si-Blurry's script for ER does.
# Rates are searched on validation data, because the defaults were set for many epochs.
name: streams_online
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10, online: true, memory: 2000}
methods:
  - zero_shot
  - ncm
  - lda
  - rda
  - &head
    name: er
    label: er (head)
    params: {head_only: true, augment: flip}
    search: {head_lr: {low: 1e-3, high: 1.0, log: true}}
  - {<<: *head, name: er_ace, label: er_ace (head)}
  - {<<: *head, name: derpp, label: derpp (head)}
seeds: [0, 1, 2]
search: {trials: 6}
checkpoints: last
report:
  title: CIFAR-100 in one pass
