repository: FisherCats/CLG-CBM
commit: 63c169ed7bee38418f9f5bb64067ba37a1d942cd
by_authors: true
compared: The losses of all 48 updates in both stages of two tasks, and the logits of four test images after each
  task.
largest_difference: 1.3e-05
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- In both stages their code keeps the epoch with the best test accuracy, and its first such test leaves batch norm
  in evaluation mode. raycl never reads test data while it learns, so those tests were removed and the last epoch
  kept.
- raycl adds a ridge to the covariance of the candidate phrases, which is singular when they are few. Their code
  was given the same ridge.
- Their width of 512 became the test's. The three layers that select concepts came from another public copy of their
  file.
- raycl draws from the same Gaussians through another factor of the covariance, so their code was given the test's
  noise turned by an orthonormal matrix.
test: tests/methods/authors/heads/test_heads.py
