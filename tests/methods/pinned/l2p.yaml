small:
  versions: {loop: 1, encoder: 1, l2p: 1}
  settings: df642b4c79167792745b
  logits: [0.19639, -0.18789, 0.22123, -0.22973, 0.18938, -0.18126, 0.22007, -0.22819]
  losses: [0.83426, 0.80368]
