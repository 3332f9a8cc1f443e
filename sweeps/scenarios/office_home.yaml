# Domain-incremental learning on Office-Home: the same classes in 4 domains, with no domain given at test time.
#
#   python -m raycl.sweep sweeps/scenarios/office_home.yaml
#
# Put it under `root`: see docs/benchmarks.md. It has no official split, so 30% of each class is held out in each domain.
# The order is that of the quoted figure.
name: office_home
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: office_home
    scenario: domain
    root: ~/data
    memory_per_class: 20
    parts:
      - {benchmark: office_home, domain: Product}
      - {benchmark: office_home, domain: Clipart}
      - {benchmark: office_home, domain: Real_World}
      - {benchmark: office_home, domain: Art}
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
  title: Domain-incremental learning on Office-Home
  published:
    - source: "CVPR25-DUCT@ecfb579, its logs"
      dataset: office_home
      tasks: 4
      differences:
        - DUCT's figures are on an ImageNet-pretrained ViT-B/16, and not on CLIP.
        - DUCT's split follows the order in which its files were listed, so its test images are not ours.
      figures:
        DUCT: {avg: 87.50, last: 87.26}
