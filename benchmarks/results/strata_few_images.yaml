command: raycl run sweeps/strata/cifar100.yaml precision=bf16 'methods=[zero_shot,ncm,lda,fecam,rda,strata]' 'datasets.0.train_per_class=[1,5,20]'
rows:
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33}
- {label: ncm, method: ncm, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 44.75, last_mean: 30.98}
- {label: lda, method: lda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 45.96, last_mean: 32.4}
- {label: fecam, method: fecam, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 44.75, last_mean: 30.98}
- {label: rda, method: rda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 79.23, last_mean: 68.85}
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=1), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 79.08, last_mean: 68.84}
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33}
- {label: ncm, method: ncm, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 67.65, last_mean: 56.92}
- {label: lda, method: lda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 73.98, last_mean: 66.33}
- {label: fecam, method: fecam, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 68.43, last_mean: 58.14}
- {label: rda, method: rda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 81.12, last_mean: 71.99}
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=5), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 80.85, last_mean: 71.3}
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33}
- {label: ncm, method: ncm, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 74.77, last_mean: 65.39}
- {label: lda, method: lda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 81.41, last_mean: 73.52}
- {label: fecam, method: fecam, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 77.35, last_mean: 68.5}
- {label: rda, method: rda, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 83.51, last_mean: 75.6}
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100 (train_per_class=20), tasks: 10, protocol: per_image, seeds: 1, avg_mean: 84.47, last_mean: 76.67}
