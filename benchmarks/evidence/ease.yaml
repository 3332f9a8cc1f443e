repository: sun-hailong/LAMDA-PILOT
commit: 087e730f75ab649aad164372a49666d6ca0ac7e0
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 3.0e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The learner is that of the authors' toolbox. The network and the head come from their sun-hailong/CVPR24-Ease at
  51849e7, and the adapted ViT from its fork tf63/CVPR24-Ease at 59d1a6e.
- raycl multiplies the scores by the backbone's logit scale, which changes no prediction.
test: tests/methods/authors/towers/test_towers.py
