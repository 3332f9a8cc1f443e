# yaml-language-server: $schema=SCHEMA_FILE
#
# A raycl sweep. As written it needs no GPU and no download; the comments show what to use instead.
#   raycl sweep FILE --dry-run     check it, and see what would run
#   raycl sweep FILE               run it; submit it again to resume or extend it

# output: ~/raycl_results          # a folder, s3://… or gs://…

backbone: {model: demo-digits}     # a toy. The papers use {model: ViT-B-16-quickgelu, pretrained: openai}

datasets:                          # raycl list datasets
  - name: digits
    tasks: 5                       # or several splits: [5, 10]
  # - {name: cifar100, tasks: 10}
  # - {name: my_photos, root: ~/photos, tasks: 4}      # a folder for each class

methods:                           # raycl list methods, and raycl list methods clap
  - name: zero_shot
  - name: strata                   # closed-form: the bar to beat
  - name: clap
    label: CLAP                    # its row in tables
    params: {epochs: 5}
    search:                        # on validation data; or `search: default`
      lr: {low: 1e-3, high: 3e-2, log: true}
      kd_weight: {choices: [1, 5, 15]}
    # grid: {selector: [herding, random]}              # a row for each value

seeds: [0, 1, 2]
search: {trials: 8, metric: last}
resources: {workers: 1, gpus: auto}
