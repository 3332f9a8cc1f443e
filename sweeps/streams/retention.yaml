# What tuning costs CLIP: after each task of CIFAR-100, its zero-shot accuracy on datasets that it never trains on.
#
#   python -m raycl.sweep sweeps/streams/retention.yaml
#
# The first two methods leave CLIP as it is, the next two adapt its features, and the last two train its towers.
name: streams_retention
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10}
retention:
  - {benchmark: food101, test_per_class: 20}
  - {benchmark: pets, test_per_class: 20}
methods: [zero_shot, ncm, clip_adapter, rapf, wise_ft, moe_adapters]
seeds: [0, 1, 2]
checkpoints: last
report:
  title: Zero-shot accuracy that remains after CIFAR-100
