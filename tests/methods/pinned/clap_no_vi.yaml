small:
  versions: {loop: 1, encoder: 1, clap_no_vi: 2}
  settings: 103bb11e23e96aa1e412
  logits: [0.85222, -2.4657, 0.72022, 0.89327, 1.033, -2.2826, 0.54589, 0.70371]
  losses: [33.79, 17.969]
