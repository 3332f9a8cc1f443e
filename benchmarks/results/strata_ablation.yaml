command: raycl run sweeps/strata/ablation.yaml precision=bf16
rows:
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.3, last_mean: 71.3}
- {label: no earlier blocks, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.64, last_mean: 71.64}
- {label: projected output, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.34, last_mean: 71.34}
- {label: one mode, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.3, last_mean: 71.3}
- {label: no covariance of the means, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.33, last_mean: 71.33}
- {label: no names, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 66.14, last_mean: 66.14}
- {label: with random features, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 71.34, last_mean: 71.34}
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 84.54, last_mean: 84.54}
- {label: no earlier blocks, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 81.44, last_mean: 81.44}
- {label: projected output, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 85.02, last_mean: 85.02}
- {label: one mode, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 83.66, last_mean: 83.66}
- {label: no covariance of the means, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 84.5, last_mean: 84.5}
- {label: no names, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 84.53, last_mean: 84.53}
- {label: with random features, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=500), tasks: 1, protocol: per_image, seeds: 1, avg_mean: 84.41, last_mean: 84.41}
