small:
  versions: {loop: 1, encoder: 1, proof: 1}
  settings: d6df971bda4e612d5df8
  logits: [1.2531, -4.48, 1.9599, 1.267, 1.2317, -4.4957, 1.9705, 1.2936]
  losses: [4.5204, 6.2547]
