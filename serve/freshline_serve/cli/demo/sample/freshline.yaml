classes:
  live: {objective: 2s, max_staleness: 5s, on_stale: abstain}
sources:
  handbook: {kind: folder, path: ./handbook}
  contracts: {kind: push}
  sailings: {kind: push, class: live}
