# Domain-incremental learning on CORe50: the same classes in 8 domains, with no domain given at test time.
#
#   python -m raycl.sweep sweeps/scenarios/core50.yaml
#
# Put it under `root`: see docs/benchmarks.md. Every step is tested on the sessions s3, s7 and s10. The order is that of
# the quoted figure. Do not search here: the images are frames of videos, so held-out ones resemble the training set.
name: core50
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: core50
    scenario: domain
    root: ~/data
    memory_per_class: 20
    parts:
      - {benchmark: core50, domain: s2}
      - {benchmark: core50, domain: s9}
      - {benchmark: core50, domain: s1}
      - {benchmark: core50, domain: s6}
      - {benchmark: core50, domain: s5}
      - {benchmark: core50, domain: s8}
      - {benchmark: core50, domain: s11}
      - {benchmark: core50, domain: s4}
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
  title: Domain-incremental learning on CORe50
  published:
    - source: "CVPR25-DUCT@ecfb579, its logs"
      dataset: core50
      tasks: 8
      differences:
        - DUCT's figures are on an ImageNet-pretrained ViT-B/16, and not on CLIP.
      figures:
        DUCT: {avg: 91.45, last: 94.35}
