small:
  versions: {loop: 1, encoder: 1, ewc: 1}
  settings: e3a1df60ea8e93b9b070
  logits: [-0.26045, -0.05979, 0.017686, 0.30256, -0.2659, -0.057154, 0.0099578, 0.3131]
  losses: [0.70116, 1.3344]
