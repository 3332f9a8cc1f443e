small:
  versions: {loop: 1, encoder: 1, maple: 1}
  settings: 8db36408bba504ab2162
  logits: [0.057344, -0.048189, -0.012978, 0.0038225, 0.063297, -0.051134, -0.022648, 0.010486]
  losses: [0.7246, 1.3906]
