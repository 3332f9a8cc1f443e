command: raycl run sweeps/checks/tsa_mop.yaml precision=bf16 seeds=0 methods.pr_clip.params.augment=none
rows:
- {label: mop, method: mop, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 85.46, last_mean: 78.52, published: 76.18, source: 'arXiv:2512.09441'}
- {label: pr_clip, method: pr_clip, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 85.68, last_mean: 77.49, published: 75.43, source: 'arXiv:2512.09441'}
