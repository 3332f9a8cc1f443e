small:
  versions: {loop: 1, encoder: 1, mop: 3}
  settings: 0119d54300ebe7104998
  logits: [0.061883, -0.23101, 0.13345, 0.035675, 0.078537, -0.20498, 0.092292, 0.034152]
  losses: [1.3899]
