# X-TAIL (from RAIL), order I: ten datasets of 16 shots, and every test image chooses among all 1,100 names.
#
#   python -m raycl.sweep sweeps/scenarios/xtail.yaml
#
# Each dataset lies in a folder of its own under `root`, with CoOp's split file: see docs/benchmarks.md. The shots have no
# fixed list, so each seed draws its own. No published figure is quoted, as we have seen none at first hand.
name: xtail
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: xtail
    scenario: open
    root: ~/data
    lists: xtail
    shots: 16
    memory_per_class: 5
    parts:
      - {benchmark: aircraft}
      - {benchmark: caltech101}
      - {benchmark: dtd}
      - {benchmark: eurosat}
      - {benchmark: flowers102}
      - {benchmark: food101}
      - {benchmark: mnist}
      - {benchmark: pets}
      - {benchmark: cars196}
      - {benchmark: sun397}
methods:
  - {name: zero_shot, label: Zero-shot}
  - ncm
  - rda
  - {name: clip_adapter, label: CLIP-Adapter, params: &unflipped {augment: none}} # a mirrored digit is no digit
  - {name: moe_adapters, label: MoE-Adapters, params: *unflipped}
  - {name: clap, label: CLAP, params: *unflipped}
seeds: [0, 1, 2]
checkpoints: last
report:
  title: X-TAIL, order I
