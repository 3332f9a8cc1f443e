small: {random_features: 64}
