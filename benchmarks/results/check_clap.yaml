command: "raycl run sweeps/checks/clap.yaml precision=bf16 seeds=0 'methods=[zero_shot, clip_adapter, proof, clap_no_vi, clap]' \\\n    methods.clip_adapter.params.augment=none methods.clap_no_vi.params.augment=none methods.clap.params.augment=none"
rows:
- {label: zero_shot, method: zero_shot, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.77, last_mean: 68.33, published: 68.26, source: 'arXiv:2403.19137, Table 1'}
- {label: proof, method: proof, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: published, seeds: 1, avg_mean: 84.94, last_mean: 76.79, published: 76.55, source: 'arXiv:2403.19137, Table 1'}
- {label: clip_adapter, method: clip_adapter, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: per_image, seeds: 1, avg_mean: 78.91, last_mean: 68.7, published: 68.32, source: 'arXiv:2403.19137, Table 1'}
- {label: clap_no_vi, method: clap_no_vi, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: published, seeds: 1, avg_mean: 85.28, last_mean: 77.28, published: 76.8, source: 'arXiv:2403.19137, Table 1'}
- {label: clap, method: clap, backbone: ViT-B-16/openai, dataset: cifar100, tasks: 10, protocol: published, seeds: 1, avg_mean: 86.11, last_mean: 78.84, published: 78.21, source: 'arXiv:2403.19137, Table 1'}
