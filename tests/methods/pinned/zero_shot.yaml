small:
  versions: {loop: 1, encoder: 1, zero_shot: 1}
  settings: 2d71032b4720bf345961
  logits: [-0.51106, 1.1387, -0.059558, -0.56808, -0.49025, 1.1365, -0.062156, -0.58413]
