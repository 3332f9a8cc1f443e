# A first result on real weights: OpenAI's CLIP ViT-B/32 learns 50 classes of CIFAR-100 in five tasks, on a CPU.
#
#   raycl sweep sweeps/first.yaml        or, without Ray and MLflow,        raycl run sweeps/first.yaml
#
# It downloads the weights and the data once, and encodes 2,000 images. Every method then works on those features, with
# its default settings. The seeds draw other class orders of the same images.
name: first
backbone: {model: ViT-B-32-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, classes: 50, tasks: 5, train_per_class: 20, test_per_class: 20, order_seed: per_seed}
methods:
  - zero_shot
  - ncm
  - lda
  - fecam
  - rda
  - strata
seeds: [0, 1, 2]
