small:
  versions: {loop: 1, encoder: 1, clap_joint: 2}
  settings: c784572d2faeb63f40b0
  logits: [-3.1057, 2.2134, 1.5809, -0.68866, -2.9783, 2.3489, 1.4552, -0.8258]
  losses: [26.965, 59.306]
