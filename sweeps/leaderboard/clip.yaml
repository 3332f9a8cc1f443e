# Every method on OpenAI's ViT-B/16, under one protocol: ten trials on validation data, and then three seeds.
#
#   python -m raycl.sweep sweeps/leaderboard/clip.yaml
#
# It is large: see what it would run with --dry-run. The last three rows need text and images of yours, at the paths
# that they name (docs/methods.md). One file may hold both datasets' classes. Without them, remove those rows.
# The report quotes the tables of CLAP4CLIP and TSA+MoP. Of the other CLIP papers we have seen no figure at first hand.
name: leaderboard_clip
backbone: {model: ViT-B-16-quickgelu, pretrained: openai}
datasets:
  - {name: cifar100, tasks: 10, order_seed: per_seed}
  - {name: imagenet_r, tasks: 10, order_seed: per_seed}
methods:
  # Solved on frozen features. The first two have nothing to search.
  - zero_shot
  - ncm
  - {name: lda, search: default}
  - {name: rda, search: default}
  - {name: fecam, search: default}
  - {name: ranpac, search: default}
  - {name: layup, search: default}
  - {name: vis, search: default}
  - {name: strata, search: default}
  - {name: rail, search: default}
  - {name: logistic_joint, search: default}
  # Heads trained on frozen features
  - {name: clap, search: default}
  - {name: clap_no_vi, search: default}
  - {name: clap_joint, search: default}
  - {name: clap_joint_shared, search: default}
  - {name: clip_adapter, search: default}
  - {name: pr_clip, search: default}
  - {name: proof, search: default}
  - {name: mop, search: default}
  - {name: rapf, search: default}
  - {name: bofa, search: default}
  # Prompts
  - {name: coop, search: default}
  - {name: maple, search: default}
  - {name: attriclip, search: default}
  - {name: clap_coop, search: default}
  - {name: clap_maple, search: default}
  - {name: clap_attriclip, search: default}
  - {name: cgil, search: default}
  - {name: l2p, search: default}
  - {name: dualprompt, search: default}
  - {name: coda_prompt, search: default}
  # Adapters
  - {name: tsa_mop, search: default}
  - {name: tsa, search: default}
  - {name: tsa_rda, search: default}
  - {name: ease, search: default}
  - {name: lang_cl, search: default}
  - {name: moe_adapters, search: default}
  - {name: mg_clip, search: default}
  - {name: aper, search: default}
  - {name: mos, search: default}
  - {name: tuna, search: default}
  - {name: inflora, search: default}
  # Whole towers
  - {name: slca, search: default}
  - {name: icarl, search: default}
  - {name: er, search: default}
  - {name: er_ace, search: default}
  - {name: derpp, search: default}
  - {name: lwf, search: default}
  - {name: ewc, search: default}
  - {name: finetune, search: default}
  - {name: wise_ft, search: default}
  # With text or images of yours
  - {name: engine, search: default, params: {contrasts: ~/data/text/contrasts.json}}
  - {name: clg_cbm, search: default, params: {phrases: ~/data/text/phrases.json}}
  - name: zscl
    search: default
    params: {reference_images: ~/data/reference/images, reference_captions: ~/data/reference/captions.txt}
seeds: [0, 1, 2]
search: {trials: 10}
precision: bf16
checkpoints: last
report:
  title: Every method on CLIP
