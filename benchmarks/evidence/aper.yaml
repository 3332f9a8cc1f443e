repository: zhoudw-zdw/RevisitingCIL
commit: 34c68f4b2f3323c82360f5150bbadb448124137c
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 1.8e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The adapted ViT and the cosine head are those used for `ease`, by the same authors.
- raycl multiplies the scores by the backbone's logit scale, which changes no prediction.
test: tests/methods/authors/towers/test_towers.py
