small:
  versions: {loop: 1, encoder: 1, rail: 1}
  settings: 4d6525346689008731cf
  logits: [0.17825, 0.13486, -0.39462, 0.081516, 0.10995, 0.24773, -0.46955, 0.11188]
dual:
  versions: {loop: 1, encoder: 1, rail: 1}
  settings: 65460f687511bcaf701d
  logits: [4.4885, -2.5619, -2.3003, 0.37372, 0.28902, -0.27742, -1.2022, 1.1906]
