small:
  versions: {loop: 1, encoder: 1, inflora: 1}
  settings: 558d313bc988577c095e
  logits: [-0.14857, 0.17899, 0.054976, -0.085394, -0.17201, 0.2005, 0.049314, -0.077797]
  losses: [0.6914, 0.67966]
