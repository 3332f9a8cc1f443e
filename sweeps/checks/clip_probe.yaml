# The CLIP paper's linear probe (Radford et al., arXiv:2103.00020): logistic regression on all of CIFAR-100, on the
# features before the projection. As in the paper, the penalty is chosen on held-out training images.
#
#   python -m raycl.sweep sweeps/checks/clip_probe.yaml
#
# It reads no flipped images. The solver draws nothing at random, so one seed is enough.
name: check_clip_probe
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 1}
methods:
  - name: logistic_joint
    params: {unprojected: true}
    search: {c: {low: 1, high: 100, log: true}}
search: {trials: 5}
report:
  published:
    - source: "Radford et al., CLIP, arXiv:2103.00020"
      backbone: ViT-B-16/openai
      dataset: cifar100
      tolerance: 1.0
      figures: {logistic_joint: 83.1}
