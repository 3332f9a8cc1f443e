command: raycl run sweeps/strata/cifar100.yaml precision=bf16 'methods=[layup]' datasets.0.tasks=2 'datasets.0.task_sizes=[90,10]'
rows:
- {label: layup, method: layup, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 2, protocol: per_image, seeds: 1, avg_mean: 84.34, last_mean: 83.81}
