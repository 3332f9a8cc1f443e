command: raycl run sweeps/strata/cifar100.yaml precision=bf16 'methods=[vis]' datasets.0.tasks=3 'datasets.0.task_sizes=[10,45,45]'
rows:
- {label: vis, method: vis, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 3, protocol: per_image, seeds: 1, avg_mean: 89.65, last_mean: 82.87}
