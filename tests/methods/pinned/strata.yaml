small:
  versions: {loop: 1, encoder: 1, strata: 1}
  settings: 7996fde0986d62fd1ca5
  logits: [3.784, -2.1952, -1.2969, -0.29191, -0.24572, -0.096914, -1.0233, 1.366]
