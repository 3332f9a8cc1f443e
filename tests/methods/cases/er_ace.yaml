small: {lr: 0.003, head_lr: 0.003}
