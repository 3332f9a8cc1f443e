# RAPF (Huang et al., arXiv:2407.14143) on CIFAR-100 in 10 tasks. The settings, the template "a good photo of a {}." and
# the class order are those of its repository, linlany/RAPF.
#
#   python -m raycl.sweep sweeps/checks/rapf.yaml
#
# It reads no flipped images. Only Last is checked, because Avg depends on the class order.
name: check_rapf
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - name: cifar100
    tasks: 10
    order: [99, 71, 95, 8, 57, 25, 87, 21, 65, 86, 10, 2, 22, 12, 63, 34, 18, 96, 32, 92, 48, 68, 62, 54, 17, 82, 29,
            56, 38, 50, 14, 31, 94, 11, 13, 76, 59, 20, 84, 93, 41, 78, 35, 73, 70, 28, 30, 69, 4, 7, 47, 60, 3, 16, 45,
            19, 83, 81, 5, 55, 67, 98, 75, 26, 51, 49, 80, 72, 15, 42, 6, 77, 27, 39, 61, 36, 37, 88, 64, 91, 44, 66,
            46, 85, 74, 79, 52, 40, 89, 33, 43, 0, 97, 9, 1, 23, 90, 24, 53, 58]
methods: [rapf]
seeds: [0, 1, 2]
checkpoints: last
transfer: false
report:
  published:
    - source: "Huang et al., RAPF, arXiv:2407.14143"
      backbone: ViT-B-16/openai
      dataset: cifar100
      tasks: 10
      tolerance: 1.0
      differences:
        - The figure is second-hand, and its runs may have other class orders than the one that the repository ships.
      figures: {rapf: 79.04}
