small:
  versions: {loop: 1, encoder: 1, zscl: 1}
  settings: a6a9243abb65846c3e38
  logits: [0.39798, -0.54739, 0.32226, -0.17285, 0.40158, -0.52354, 0.30331, -0.18135]
  losses: [2.5291, 2.3822]
