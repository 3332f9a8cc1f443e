small:
  versions: {loop: 1, encoder: 1, pr_clip: 2}
  settings: b59544a8e737eba90d14
  logits: [1.3459, -0.77156, -1.0137, 0.43933, 1.3507, -0.6978, -1.0996, 0.44673]
  losses: [1.6621, 1.7694]
