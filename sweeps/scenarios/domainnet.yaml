# Domain-incremental learning on DomainNet: the same classes in 6 domains, with no domain given at test time.
#
#   python -m raycl.sweep sweeps/scenarios/domainnet.yaml
#
# Put the cleaned version under `root`: see docs/benchmarks.md.
name: domainnet
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: domainnet
    scenario: domain
    root: ~/data
    memory_per_class: 20
    parts:
      - {benchmark: domainnet, domain: clipart}
      - {benchmark: domainnet, domain: infograph}
      - {benchmark: domainnet, domain: painting}
      - {benchmark: domainnet, domain: quickdraw}
      - {benchmark: domainnet, domain: real}
      - {benchmark: domainnet, domain: sketch}
methods:
  - {name: zero_shot, label: Zero-shot}
  - ncm
  - lda
  - ranpac
  - rda
  - {name: l2p, label: L2P}
  - {name: clap, label: CLAP}
checkpoints: last
report:
  title: Domain-incremental learning on DomainNet
  published:
    - source: "CVPR25-DUCT@ecfb579, its logs"
      dataset: domainnet
      tasks: 6
      differences:
        - DUCT's figures are on an ImageNet-pretrained ViT-B/16, and not on CLIP.
        - DUCT moves one test image into painting's training set, which has no t-shirt.
      figures:
        DUCT: {avg: 67.50, last: 68.52}
