classes:
  ask:
    match: { route: /api/ask }
    tenant: { header: x-tenant }
    ceilings: { usd: 0.10 }
