command: raycl run sweeps/checks/clap_per_image.yaml precision=bf16 seeds=0 methods.clap.params.augment=none
rows:
- {label: clap, method: clap, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 86.15, last_mean: 78.98, published: 78.21, source: 'arXiv:2403.19137, Table 1'}
