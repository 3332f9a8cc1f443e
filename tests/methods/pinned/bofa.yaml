small:
  versions: {loop: 1, encoder: 1, bofa: 1}
  settings: 438110bcc9d3008c04fa
  logits: [13.09, -7.1091, -6.698, 0.71704, 1.3406, 2.3552, -8.9192, 5.2234]
  losses: [0.69152, 1.3796]
