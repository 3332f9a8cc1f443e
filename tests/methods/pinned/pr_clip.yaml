small:
  versions: {loop: 1, encoder: 1, pr_clip: 3}
  settings: b59544a8e737eba90d14
  logits: [1.3058, -0.93672, -0.80698, 0.43785, 1.3112, -0.86974, -0.88605, 0.44461]
  losses: [1.6621, 1.7709]
