repository: Fatflower/CIL_LG_VLM
commit: bd8b39fd366efd8c9a1a450082e1b5f61610b022
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 4.8e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- LoRA came from loralib 0.1.2, with its merging of weights switched off. Three templates stood in for each class's
  descriptions.
- raycl multiplies the scores by the backbone's logit scale, which changes no prediction.
test: tests/methods/authors/towers/test_towers.py
