small:
  versions: {loop: 1, encoder: 1, tsa_rda: 1, tsa: 2}
  settings: c5fd5a23c046f40d19ee
  logits: [7.0212, -1.4929, -5.6905, 0.16214, 0.34457, 1.7072, -3.9724, 1.9206]
  losses: [0.69953, 0.75475]
