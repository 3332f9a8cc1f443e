small:
  versions: {loop: 1, encoder: 1, clap_joint_shared: 2}
  settings: c784572d2faeb63f40b0
  logits: [-2.2351, -1.4314, 2.7451, 0.92137, -2.2179, -1.4223, 2.729, 0.91124]
  losses: [26.456, 16.342]
