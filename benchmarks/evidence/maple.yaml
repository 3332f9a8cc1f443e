repository: muzairkhattak/multimodal-prompt-learning
commit: 904dbd7cccace2124fa5b88298b08833e071abc5
by_authors: true
compared: The losses of all 16 updates in two tasks, and the logits of four test images after each task.
largest_difference: 2.8e-06
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their code is few-shot and has no tasks. Its model was trained by the loop of CLAP's authors (srvCodes/clap4clip
  at 34f0bc8), whose recipe raycl follows, with exemplars herded on image features.
- Their own towers ran, with the test's weights. Their casts to half precision were removed, and their widths of
  512 and 768 became the test's.
test: tests/methods/authors/heads/test_heads.py
