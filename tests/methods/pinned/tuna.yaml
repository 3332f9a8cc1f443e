small:
  versions: {loop: 1, encoder: 1, tuna: 1}
  settings: a44f85eea7bf5adde014
  logits: [-15.91, 2.801, 6.1107, 6.9989, -15.975, 2.8624, 6.005, 7.1078]
  losses: [9.4848, 9.1531]
