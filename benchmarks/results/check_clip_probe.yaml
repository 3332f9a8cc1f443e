command: raycl run sweeps/checks/clip_probe.yaml precision=bf16 search.trials=2
rows:
- {label: logistic_joint, method: logistic_joint, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 1, protocol: per_image, seeds: 1, avg_mean: 83.17, last_mean: 83.17, published: 83.1, source: 'Radford et al., CLIP, arXiv:2103.00020'}
