# A company handbook: staff read all of it but the pay pages, which are for HR.
#   freshline up --config configs/handbook.yaml
classes:
  policies: {objective: 10s, max_staleness: 10m, max_access_staleness: 10m, on_stale: abstain}

sources:
  handbook:
    kind: folder
    path: samples/handbook
    class: policies
    interval: 1m
    exclude: [drafts]
    allow: [group:staff]
    access:
      "pay/**": [group:hr]
    base_url: https://handbook.example.com
