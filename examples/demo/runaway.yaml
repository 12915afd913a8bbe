control: true
classes:
  night-batch:
    alerts: { openRunSpend: 0.01 }
