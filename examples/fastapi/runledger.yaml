defaults:
  ceilings: { usd: 0.1 }
