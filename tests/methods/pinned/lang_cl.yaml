small:
  versions: {loop: 1, encoder: 1, lang_cl: 1}
  settings: e37fa2a3e107f2a36bef
  logits: [-0.49866, 1.1204, -0.063687, -0.55808, -0.48651, 1.1358, -0.078872, -0.57042]
  losses: [1.9086, 1.8213]
