small:
  versions: {loop: 1, encoder: 1, wise_ft: 1}
  settings: f8e9d8faeee3d5c994cc
  logits: [0.14634, -0.24216, 0.033935, 0.061881, 0.13179, -0.20798, 0.023771, 0.052416]
  losses: [0.89713, 0.69756]
