defaults:
  ceilings: { usd: 1, toolCalls: 5, wallClock: 5m }
tools:
  search: { usd: 0.005 }
