# Searches that a learner could really make: each trial sees only the first task of CIFAR-100, and the winner's settings
# then serve for all ten.
#
#   python -m raycl.sweep sweeps/streams/first_task.yaml
#
# To see what hindsight adds, run it again with `name=all_tasks search.tasks=10`, and give both folders to raycl report.
name: first_task
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {benchmark: cifar100, tasks: 10}
methods:
  - {name: zero_shot, label: Zero-shot}
  - {name: ncm, label: Class means}
  - {name: lda, search: default}
  - {name: ranpac, search: default}
  - {name: clip_adapter, search: default}
  - {name: clap, label: CLAP, search: default}
search: {tasks: 1, trials: 30}
seeds: [0, 1, 2]
checkpoints: last
report:
  title: CIFAR-100 with settings searched on the first task
