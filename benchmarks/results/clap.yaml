command: ray job submit -- python -m raycl.sweep sweeps/clap.yaml precision=bf16 methods.CLAP.params.augment=none search.trials=2 search.tasks=1 seeds=0
rows:
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33}
- {label: lda, method: lda, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 85.31, last_mean: 77.68}
- {label: RDA (raycl's addition), method: rda, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 87.48, last_mean: 80.97}
- {label: CLAP, method: clap, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 85.97, last_mean: 78.81}
