small:
  versions: {loop: 1, encoder: 1, bofa: 2}
  settings: 438110bcc9d3008c04fa
  logits: [13.091, -7.1077, -6.6975, 0.7146, 1.3396, 2.3552, -8.9172, 5.2224]
  losses: [0.69152, 1.3796]
