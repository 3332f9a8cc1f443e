small:
  versions: {loop: 1, encoder: 1, er_ace: 1}
  settings: c8f87be5a01e5df33084
  logits: [0.044898, 0.035234, -0.066025, -0.014107, 0.038516, 0.026569, -0.061878, -0.0032072]
  losses: [1.0407, 2.1095]
