small:
  versions: {loop: 1, encoder: 1, logistic_joint: 1}
  settings: e103178e2ffe423107e2
  logits: [1.7882, -1.1321, -0.98782, 0.33169, 0.084095, 0.19896, -0.65024, 0.36718]
