# Si-Blurry on CIFAR-100 (Moon et al., ICCV 2023): five tasks of random sizes, in one pass. Half of the classes stay in
# one task, and a tenth of the other classes' images move. For i-Blurry's equal tasks, add datasets.0.counts=equal.
#
#   python -m raycl.sweep sweeps/streams/blurry.yaml
#
# The last three rows run the image tower, and need a GPU. Published figures are of an ImageNet ViT, so none is quoted.
# Rates are searched on validation data, because the defaults were set for many epochs.
name: streams_blurry
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 5, scenario: blurry, disjoint: 0.5, blur: 0.1, memory: 2000}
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
  - {name: l2p, search: {lr: {low: 1e-4, high: 3e-2, log: true}}}
  - {name: dualprompt, search: {lr: {low: 1e-4, high: 3e-2, log: true}}}
  - {name: coda_prompt, search: {lr: {low: 1e-4, high: 3e-2, log: true}}}
seeds: [0, 1, 2, 3, 4]
search: {trials: 6}
checkpoints: last
report:
  title: Si-Blurry on CIFAR-100
