small:
  versions: {loop: 1, encoder: 1, moe_adapters: 1}
  settings: b82985fd07c3337584e6
  logits: [-0.01118, 0.4391, -0.27907, -0.14885, -0.0070948, 0.46379, -0.30295, -0.15374]
  losses: [0.74198, 0.69644]
