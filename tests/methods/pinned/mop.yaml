small:
  versions: {loop: 1, encoder: 1, mop: 2}
  settings: 0119d54300ebe7104998
  logits: [0.022946, -0.30254, 0.21542, 0.064178, 0.040339, -0.27948, 0.17697, 0.06218]
  losses: [1.3892]
