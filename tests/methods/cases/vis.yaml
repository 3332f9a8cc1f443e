small: {width: 100}
