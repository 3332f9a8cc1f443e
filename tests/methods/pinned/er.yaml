small:
  versions: {loop: 1, encoder: 1, er: 1}
  settings: c8f87be5a01e5df33084
  logits: [-0.050589, -0.075873, -0.065608, 0.19207, -0.049778, -0.07769, -0.05693, 0.1844]
  losses: [0.69453, 1.3822]
