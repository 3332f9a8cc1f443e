small:
  versions: {loop: 1, encoder: 1, tsa_mop: 2, tsa: 1}
  settings: e142ca401c12733dd986
  logits: [-0.1714, -0.25101, 0.42843, -0.0060183, -0.15824, -0.21577, 0.38288, -0.0088644]
  losses: [0.69953, 1.1427]
switched:
  versions: {loop: 1, encoder: 1, tsa_mop: 2}
  settings: 628b760df4b10995aebc
  logits: [-0.06335, -0.16206, 0.68866, -0.46326, -0.056421, -0.12429, 0.64764, -0.46693]
  losses: [0.70533, 1.2575]
