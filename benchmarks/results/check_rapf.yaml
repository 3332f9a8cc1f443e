command: raycl run sweeps/checks/rapf.yaml precision=bf16 seeds=0
rows:
- {label: rapf, method: rapf, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 86.91, last_mean: 79.04, published: 79.04, source: 'Huang et al., RAPF, arXiv:2407.14143'}
