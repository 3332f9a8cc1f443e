command: raycl run sweeps/strata/cifar100.yaml precision=bf16 'methods=[zero_shot,ncm,lda,fecam,rda,strata]'
rows:
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33}
- {label: ncm, method: ncm, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 79.2, last_mean: 70.29}
- {label: lda, method: lda, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 85.31, last_mean: 77.68}
- {label: fecam, method: fecam, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 81.22, last_mean: 73.33}
- {label: rda, method: rda, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 87.48, last_mean: 80.97}
- {label: strata, method: strata, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 90.06, last_mean: 84.53}
