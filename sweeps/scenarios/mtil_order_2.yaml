# MTIL (Zheng et al., ZSCL, arXiv:2303.06628), order II: eleven datasets, each tested among its own classes.
#
#   python -m raycl.sweep sweeps/scenarios/mtil_order_2.yaml
#
# Each dataset lies in a folder of its own under `root`. docs/benchmarks.md says which you must fetch yourself.
# The methods have their class-incremental defaults, and those that replay keep 5 images a class.
name: mtil_order_2
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: mtil
    scenario: task
    root: ~/data
    lists: mtil
    memory_per_class: 5
    parts:
      - {benchmark: cars196}
      - {benchmark: food101}
      - {benchmark: mnist}
      - {benchmark: pets}
      - {benchmark: flowers102}
      - {benchmark: sun397}
      - {benchmark: aircraft}
      - {benchmark: caltech101}
      - {benchmark: dtd}
      - {benchmark: eurosat}
      - {benchmark: cifar100}
methods:
  - {name: zero_shot, label: Zero-shot}
  - ncm
  - rda
  - {name: clip_adapter, label: CLIP-Adapter, params: &unflipped {augment: none}} # a mirrored digit is no digit
  - {name: moe_adapters, label: MoE-Adapters, params: *unflipped}
  - {name: clap, label: CLAP, params: *unflipped}
checkpoints: last
report:
  title: MTIL, order II
  published:
    - source: "Thunderbeee/ZSCL@b96e714, results.ipynb"
      backbone: ViT-B-16/openai
      dataset: mtil
      tasks: 11
      differences:
        - ZSCL's split of SUN397 follows the order in which its files were listed, so it cannot be reproduced exactly.
      figures:
        Zero-shot:
          transfer: 65.4
          avg: 65.3
          last: 65.3
          by_task: [64.7, 88.5, 59.4, 89.0, 71.0, 65.2, 24.3, 88.4, 44.6, 54.9, 68.2]
        Fine-tuning: {transfer: 46.6, avg: 56.2, last: 67.4}
        ZSCL:
          transfer: 64.2
          avg: 74.5
          last: 83.4
          differences: ZSCL sets its rate for each dataset, and also trains on ImageNet and Conceptual Captions.
