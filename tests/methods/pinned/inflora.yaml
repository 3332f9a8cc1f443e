small:
  versions: {loop: 1, encoder: 1, inflora: 2}
  settings: 558d313bc988577c095e
  logits: [0.21933, -0.18415, -0.11295, 0.077771, 0.17805, -0.14604, -0.12594, 0.093931]
  losses: [0.6914, 0.67831]
