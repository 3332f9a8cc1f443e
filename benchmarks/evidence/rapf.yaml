repository: linlany/RAPF
commit: 2e7429fabd82374a110b083b97c8f3ed2cdf2ffe
by_authors: true
compared: The losses of all 90 updates in two tasks, with 17 of 25 class pairs hard, and the logits of four test
  images after each task's fusion.
largest_difference: 3.2e-06
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their model came from commit 32894ba. Its width of 512 became the test's, and its cast of images to half precision
  was removed.
- raycl draws from the same Gaussians through another factor of the covariance, so their code was given the test's
  noise turned by an orthonormal matrix.
- In raycl, hard pairs with the same old class share its draws, which saves time and leaves the expected loss alone.
  Their code was given the same draws for such pairs.
- Their code fixes by dataset how many old classes an update replays. raycl takes two, as they do on CIFAR-100,
  or as many as it takes to replay each in every epoch.
- raycl lacks the shrinkage of covariances that they use on ImageNet-R.
test: tests/methods/authors/heads/test_heads.py
