groups:
  - name: freshline-sources
    rules:
      - alert: FreshlineSourceStale
        expr: freshline_stale == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.source }} is past its staleness limit"

      - alert: FreshlineSourceNearlyStale
        expr: freshline_staleness_seconds > 0.8 * freshline_max_staleness_seconds and freshline_stale == 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.source }} has used 80% of its staleness limit"

      - alert: FreshlineStageLate
        expr: freshline_late_stage == 1
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.source }} is late: {{ $labels.stage }}"

      - alert: FreshlineObjectiveBreached
        expr: freshline_error_budget_ratio{stage=~"total|access"} < 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.source }} has spent its {{ $labels.stage }} error budget"

      - alert: FreshlineCanaryFailing
        expr: freshline_canary_ok == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The canary of {{ $labels.tenant }}/{{ $labels.source }} fails"

      - alert: FreshlineScanFailing
        expr: freshline_scan_failed == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Scans of {{ $labels.tenant }}/{{ $labels.source }} fail or are held"

      - alert: FreshlineCoverageLow
        expr: freshline_coverage_ratio < 0.99 and freshline_quarantined > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Quarantined documents lower the coverage of {{ $labels.tenant }}/{{ $labels.source }}"

      - alert: FreshlineDrift
        expr: freshline_drift > 0
        labels: {severity: ticket}
        annotations:
          summary: "Reconciliation repaired differences in {{ $labels.tenant }}/{{ $labels.source }}"

  - name: freshline-service
    rules:
      - alert: FreshlineDown
        expr: up{job=~"freshline.*"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} or its database does not answer"

      # From Ray's metrics, which count on every Gateway. /metrics counts only on the one that answers the scrape.
      - alert: FreshlineBudgetsExceeded
        expr: |
          sum by (tenant) (rate(ray_freshline_searches_total{status="budget-exceeded"}[5m]))
            > 0.01 * sum by (tenant) (rate(ray_freshline_searches_total[5m]))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "More than 1% of the searches of {{ $labels.tenant }} run out of time"
