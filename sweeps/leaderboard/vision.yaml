# Every method that needs no text, on the ViT-B/16 that was pretrained on ImageNet-21K, under one protocol: ten trials
# on validation data, and then three seeds.
#
#   python -m raycl.sweep sweeps/leaderboard/vision.yaml
#
# It is large: see what it would run with --dry-run. The class order is that of seed 1993, as in the quoted logs.
name: leaderboard_vision
backbone: timm:vit_base_patch16_224.augreg_in21k
datasets:
  - {name: cifar100, tasks: [10, 20]}
  - {name: imagenet_r, tasks: 10}
methods:
  # Solved on frozen features. The first has nothing to search.
  - ncm
  - {name: lda, search: default}
  - {name: rda, search: default}
  - {name: fecam, search: default}
  - {name: ranpac, search: default}
  - {name: layup, search: default}
  - {name: vis, search: default}
  - {name: strata, search: default}
  - {name: logistic_joint, search: default}
  # Prompts
  - {name: l2p, search: default}
  - {name: dualprompt, search: default}
  - {name: coda_prompt, search: default}
  # Adapters
  - {name: ease, search: default}
  - {name: aper, search: default}
  - {name: mos, search: default}
  - {name: tuna, search: default}
  - {name: inflora, search: default}
  # The whole tower
  - {name: slca, search: default}
  - {name: icarl, search: default}
  - {name: er, search: default}
  - {name: er_ace, search: default}
  - {name: derpp, search: default}
  - {name: lwf, search: default}
  - {name: ewc, search: default}
  - {name: finetune, search: default}
seeds: [0, 1, 2]
search: {trials: 10}
precision: bf16
checkpoints: last
report:
  title: Every method on an ImageNet ViT
  published:
    - &logs
      source: a training log in the authors' repository
      backbone: vit_base_patch16_224.augreg_in21k
      dataset: cifar100
      tasks: 20
      differences:
        - The log is of one run at the authors' settings, on pixels that are not normalised.
      figures:
        ncm: {avg: 87.57, last: 81.28}
        aper: {avg: 90.61, last: 85.14}
        ease: {avg: 91.51, last: 85.80}
        mos: {avg: 93.30, last: 89.25}
        tuna: {avg: 94.86, last: 91.60}
    - <<: *logs
      tasks: 10
      figures:
        inflora: {avg: 92.07, last: 86.95}
    - <<: *logs
      dataset: imagenet_r
      tasks: 10
      differences:
        - The log is of one run at the authors' settings for this dataset, on pixels that are not normalised.
        - Its split of the images may be another.
      figures:
        ease: {avg: 81.74, last: 76.17}
        mos: {avg: 82.75, last: 77.83}
        tuna: {avg: 84.09, last: 79.30}
        inflora: {avg: 82.35, last: 75.97}
    - source: RanPAC's result tables, without first-task tuning
      backbone: vit_base_patch16_224.augreg_in21k
      dataset: cifar100
      tasks: 10
      differences:
        - Its images are resized to 224 pixels without a crop, and not normalised.
      figures: {ranpac: 89.0}
