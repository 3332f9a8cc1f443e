small:
  versions: {loop: 1, encoder: 1, clap_maple: 2}
  settings: acf41b8db7c831e1ba27
  logits: [2.4732, -4.9382, 0.086868, 2.3781, 2.5174, -4.8488, -0.055, 2.3864]
  losses: [6.7959, 11.633]
