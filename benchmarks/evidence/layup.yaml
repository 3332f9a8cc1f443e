repository: ky-ah/LayUP
commit: f9096cf3b6114acbb8f8ef76f4a40a4a7b46637f
by_authors: true
compared: The scores after each of two tasks, with the ridges that cross-validation chose, on made-up class tokens.
largest_difference: 3.9e-07
departures:
  - Only the ridge classifier was run, without its logging. raycl has no first-task tuning.
  - raycl sums in double precision, and does not try the smallest ridge, 1e-8.
test: tests/methods/test_block_ridges.py
