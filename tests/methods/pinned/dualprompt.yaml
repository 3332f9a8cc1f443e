small:
  versions: {loop: 1, encoder: 1, dualprompt: 1}
  settings: 5449ae6dd7220abc13da
  logits: [-0.011362, 0.29424, 0.064362, -0.34724, -0.01166, 0.29766, 0.062976, -0.34898]
  losses: [0.84532, 0.86093]
