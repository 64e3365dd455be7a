# tracemend's stored figures are gauges over all runs, so a window's share is a ratio of deltas.
groups:
  - name: tracemend
    rules:
      - alert: AgentFindingRateHigh
        expr: |
          delta(tracemend_finding_runs{kind=~"call-loop|run-failed|unrecovered-error"}[1h])
            / delta(tracemend_finding_eligible_runs[1h]) > 0.1
          and delta(tracemend_finding_eligible_runs[1h]) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} in over 10% of the runs of {{ $labels.agent }} {{ $labels.harness_version }}"

      - alert: AgentPassRateLow
        expr: |
          delta(tracemend_passed_runs[6h]) / delta(tracemend_checked_runs[6h]) < 0.7
          and delta(tracemend_checked_runs[6h]) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Under 70% of the runs of {{ $labels.agent }} {{ $labels.harness_version }} pass"

      - alert: AgentToolErrorsHigh
        expr: |
          delta(tracemend_tool_errors[1h]) / delta(tracemend_tool_calls[1h]) > 0.2
          and delta(tracemend_tool_calls[1h]) >= 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 20% of the tool calls of {{ $labels.agent }} {{ $labels.harness_version }} fail"

      - alert: AgentSilent
        expr: time() - max by (agent) (tracemend_last_run_timestamp_seconds{agent!="(other)"}) > 24 * 3600
        labels: {severity: info}
        annotations:
          summary: "No run of {{ $labels.agent }} for a day"
