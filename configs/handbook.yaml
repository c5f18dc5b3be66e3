# A company handbook: staff read all of it but the pay pages, which are for HR.
#   freshline up --config configs/handbook.yaml
#   freshline ask "How many days of leave do I get?" --principal group:staff
classes:
  policies: {objective: 1m, max_staleness: 10m, max_access_staleness: 10m, on_stale: abstain}

sources:
  handbook:
    kind: folder
    path: samples/handbook
    class: policies
    exclude: [drafts]
    allow: [group:staff]
    access:
      "pay/**": [group:hr]
    base_url: https://handbook.example.com
