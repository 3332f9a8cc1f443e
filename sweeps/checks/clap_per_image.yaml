# CLAP4CLIP (Jha, Gong and Yao, arXiv:2403.19137) as in clap.yaml, but each test image is scored alone. The authors'
# code attends to a test batch whose images all come from one task, so the two sweeps show what that is worth.
#
#   python -m raycl.sweep sweeps/checks/clap_per_image.yaml
#
# Training flips images, which doubles the encoding. To turn flips off, add methods.clap.params.augment=none.
name: check_clap_per_image
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10, metric: task_mean_accuracy, order_seed: per_seed}
methods: [clap]
seeds: [0, 1, 2]
checkpoints: last
transfer: false
report:
  published:
    - source: arXiv:2403.19137, Table 1
      backbone: ViT-B-16/openai
      dataset: cifar100
      tasks: 10
      tolerance: 1.0
      differences:
        - The published runs' class orders are unknown. These are the first three of the authors' code.
      figures: {clap: 78.21}
