# RanPAC (McDonnell et al., arXiv:2307.02251): its two rows without first-task tuning, on CIFAR-100 in 10 tasks. The
# weights, the preprocessing and the class order of seed 1993 are those of its repository, RanPAC/RanPAC.
#
#   python -m raycl.sweep sweeps/checks/ranpac.yaml
#
# It reads no flipped images.
name: check_ranpac
backbone:
  model: timm:vit_base_patch16_224.augreg_in21k
  preprocess: {resize: 224, crop: 224, interpolation: bicubic, mean: 0, std: 1}  # pixels stay in [0, 1]
datasets:
  - {name: cifar100, tasks: 10}
methods: [ncm, ranpac]
seeds: [0, 1, 2]
checkpoints: last
transfer: false
report:
  published:
    - source: "McDonnell et al., RanPAC, arXiv:2307.02251"
      backbone: vit_base_patch16_224.augreg_in21k (resize 224, mean 0.0/0.0/0.0, std 1.0/1.0/1.0)
      dataset: cifar100
      tasks: 10
      tolerance: 1.0
      figures: {ncm: 83.4, ranpac: 89.0}
