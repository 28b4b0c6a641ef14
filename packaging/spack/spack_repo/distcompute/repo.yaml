repo:
  namespace: distcompute
  api: v2.0
