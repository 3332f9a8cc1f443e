repository: linlany/MindtheGap
commit: 58f152bcb9ef5502c81ec0961a37c78b7f217ace
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 1.0e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- The trial that chooses the epochs is their separate script, at commit 7042ed8. It was run first and its result passed
  on; raycl runs it within task 1.
- Their attention with LoRA could not be read. It was taken from the fork NhatBarbie001/Test_modified_MintheGap at
  03cfa2c, with the two lines of LoRA that the fork comments out.
- raycl multiplies the sum of the two scores by the logit scale, where the source divides it by 5. Neither changes
  a prediction.
test: tests/methods/authors/towers/test_towers.py
