command: raycl run sweeps/strata/cifar100.yaml precision=bf16 'methods=[ranpac]'
rows:
- {label: ranpac, method: ranpac, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 88.17, last_mean: 81.52}
