repository: LAMDA-CL/C3Box
commit: c7be1c97df38fe83f314e63c55e99c5691abfa85
by_authors: false
compared: The losses of all 16 updates in both stages of two tasks, and the logits of four test images after each
  task, with λ searched and with λ given.
largest_difference: 6.4e-07
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- This is the port in the toolbox of its authors' laboratory. Its linear heads for each task, which its evaluation
  ignores, were left out, as in raycl.
- Their code searches λ as the text's share of a prototype and then uses it as the image's. In raycl it keeps its
  meaning, and their code was changed to do the same.
- Their second stage runs after the cosine has reached zero, so it hardly learns. raycl gives it its stated rate,
  and their code was changed to do the same.
- Their first task runs two further epochs, at zero and at about a hundredth of the rate. raycl leaves them out,
  and so did the comparison.
- raycl multiplies the scores by ten, which changes no prediction.
test: tests/methods/authors/heads/test_heads.py
