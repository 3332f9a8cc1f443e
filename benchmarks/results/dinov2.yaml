command: python -m raycl.sweep sweeps/checks/dinov2.yaml precision=bf16
rows:
- {label: logistic_joint, method: logistic_joint, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 91.68, last_mean: 87.39, published: 87.5, source: 'Oquab et al., DINOv2, arXiv:2304.07193'}
- {label: ranpac, method: ranpac, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 92.38, last_mean: 88.01}
- {label: rda, method: rda, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 91.17, last_mean: 86.3}
- {label: fecam, method: fecam, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 90.67, last_mean: 85.67}
- {label: lda, method: lda, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 89.45, last_mean: 83.4}
- {label: ncm, method: ncm, backbone: facebook/dinov2-small (resize 224), dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 87.6, last_mean: 81.21}
