# Alerts for cells. `promtool test rules cloister.test.yaml` tests each one.
#
# Those that watch a counter fire on its first event. A cell starts each such counter at 0, and since increase() misses
# what was counted before the first scrape, the count itself stands in for ten minutes after a start.
groups:
  - name: cloister
    rules:
      - alert: CloisterCellDown
        expr: >-
          max by (cloister_cell) (max_over_time(cloister_started[1h]))
          unless on (cloister_cell) cloister_started
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "No process of {{ $labels.cloister_cell }} can be scraped."
          description: >-
            Read the cell's log and start it. Its workspaces' sessions and documents are out of reach meanwhile. If it
            was retired, this ends in an hour.

      - alert: CloisterCellNotReady
        expr: max by (cloister_cell) (cloister_ready) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cloister_cell }} takes no turns."
          description: >-
            It is draining, cannot write its log, or is unsure of its policy. Run `cloister doctor` on it.

      - alert: CloisterCannotRecord
        expr: >-
          sum by (cloister_cell) (increase(cloister_store_commit_failures_total[10m]) > 0
          or (cloister_store_commit_failures_total > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cloister_cell }} failed to write its log, and answers nothing without a record."
          description: >-
            Check its disk or its PostgreSQL. The line `cannot write the log` gives the cause, and the cell recovers
            by itself.

      - alert: CloisterDiskFilling
        expr: min by (cloister_cell) (cloister_disk_free / cloister_disk_size) < 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The data volume of {{ $labels.cloister_cell }} is more than nine tenths full."
          description: >-
            Grow the volume, or remove model bundles that are not in use. On a full disk the cell refuses every turn.

      - alert: CloisterSlowCommits
        expr: >-
          histogram_quantile(0.95, sum by (cloister_cell, le) (rate(cloister_store_commit_duration_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits on {{ $labels.cloister_cell }} take more than 250 ms."
          description: "Each turn waits for two. Check the volume's sync latency, or the load on PostgreSQL."

      - alert: CloisterTurnsFailing
        expr: >-
          sum by (cloister_cell) (rate(cloister_turns_total{cloister_outcome="failed"}[5m]))
          / sum by (cloister_cell) (rate(cloister_turns_total{cloister_outcome!="refused"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "More than one in twenty turns fails on {{ $labels.cloister_cell }}."
          description: >-
            The inference dashboard shows which model fails, and the log's `turn` lines give each notice.

      - alert: CloisterUnexpectedError
        expr: >-
          sum by (cloister_cell) (increase(cloister_errors_unexpected_total[10m]) > 0
          or (cloister_errors_unexpected_total > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_cell }} met an error that is a bug."
          description: "Report the log line `unexpected error`, which holds a stack and no content."

      - alert: CloisterCutOff
        expr: max by (cloister_cell) (cloister_fabric_state{cloister_state="cut_off"}) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_cell }} has lost NATS, and serves on local models only."
          description: "Restore its path to NATS and JetStream before fabric.maxStale, after which it refuses."

      - alert: CloisterOutOfFabric
        expr: >-
          max by (cloister_cell, cloister_state) (cloister_fabric_state{cloister_state!~"joined|cut_off"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cloister_cell }} refuses every turn, being {{ $labels.cloister_state }}."
          description: >-
            If stale, restore NATS. If waiting, run `cloister fabric apply`. If behind, upgrade the cell. If expelled,
            enrol it again.

      - alert: CloisterPolicyBehind
        expr: >-
          min by (cloister_cell, job) (cloister_fabric_policy_version)
          < on (job) group_left max by (job) (cloister_fabric_policy_version)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_cell }} holds an older policy than other cells of its job."
          description: "Check that it reaches the same NATS as they do. Scrape each fabric as a job of its own."

      - alert: CloisterCertificateExpiring
        expr: min by (cloister_cell) (cloister_fabric_certificate_expiry) - time() < 21 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.cloister_cell }} expires within three weeks."
          description: "Enrol the cell again and restart it. The root key is needed for that."

      - alert: CloisterWitnessAlarm
        expr: >-
          sum by (cloister_cell, cloister_state) (cloister_witness_logs{cloister_state=~"truncated|forked|rewritten"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cloister_cell }} saw another cell's log {{ $labels.cloister_state }}."
          description: >-
            Treat it as tampering until it is explained. `cloister admin witnesses` names the log. Keep the evidence
            before any reset.

      - alert: CloisterProofWithheld
        expr: sum by (cloister_cell) (cloister_witness_logs{cloister_state="withholding"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A live cell will not prove its log to {{ $labels.cloister_cell }}."
          description: "`cloister admin witnesses` names it. Check its store, and who has had access to it."

      - alert: CloisterForgedMessages
        expr: >-
          sum by (cloister_cell, cloister_reason) (increase(cloister_fabric_ignored_total{cloister_reason=~"forged|rolled_back"}[10m]) > 0
          or (cloister_fabric_ignored_total{cloister_reason=~"forged|rolled_back"} > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_cell }} ignored a {{ $labels.cloister_reason }} message from NATS."
          description: >-
            Nothing was granted. Find out who can publish on this NATS account, and whether JetStream was restored
            from a backup.

      - alert: CloisterModelCrashed
        expr: >-
          sum by (cloister_cell, gen_ai_request_model) (increase(cloister_inference_unloads_total{cloister_reason="crash"}[10m]) > 0
          or (cloister_inference_unloads_total{cloister_reason="crash"} > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: warning }
        annotations:
          summary: "The process of {{ $labels.gen_ai_request_model }} died on {{ $labels.cloister_cell }}."
          description: >-
            It is started again by itself. Look for the system's out-of-memory killer, and lower
            inference.memoryBudgetMb.

      - alert: CloisterModelNotLoading
        expr: >-
          sum by (cloister_cell, gen_ai_request_model) (increase(cloister_inference_loads_total{cloister_outcome="failed"}[10m]) > 0
          or (cloister_inference_loads_total{cloister_outcome="failed"} > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.gen_ai_request_model }} failed to load on {{ $labels.cloister_cell }}."
          description: >-
            The log line `model failed to load` gives the cause. `cloister doctor` checks every byte of the bundle.

      - alert: CloisterQueueBacklog
        expr: >-
          sum by (cloister_cell, gen_ai_request_model) (rate(cloister_inference_queue_wait_sum[5m]))
          / sum by (cloister_cell, gen_ai_request_model) (rate(cloister_inference_queue_wait_count[5m])) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            Calls wait more than ten seconds for {{ $labels.gen_ai_request_model }} on {{ $labels.cloister_cell }}.
          description: "Give the model more sequences or a GPU, add a cell, or set rate limits."

      - alert: CloisterProviderDown
        expr: >-
          max by (cloister_cell, gen_ai_provider_name) (max_over_time(cloister_provider_circuit_open[2m])) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_cell }} has stopped calling {{ $labels.gen_ai_provider_name }}."
          description: >-
            Its turns degrade to a local model, or fail. Check the provider's status and the cell's way out.

      - alert: CloisterInjectionWithheld
        expr: >-
          sum by (cloister_cell) (increase(cloister_injections_withheld_total[10m]) > 0
          or (cloister_injections_withheld_total > 0 and on (job, instance) (time() - cloister_started < 600)))
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.cloister_cell }} withheld text that reads as an injected instruction."
          description: >-
            Receipts that have `withheld` name the documents and tools that were bound. Find the source and remove it.

      - alert: CloisterDecisionsWaiting
        expr: max by (cloister_cell) (cloister_decisions_pending) > 0
        for: 4h
        labels: { severity: info }
        annotations:
          summary: "Decisions have been waiting on {{ $labels.cloister_cell }} for four hours."
          description: "Remind the approvers. They see theirs in the console, or with `cloister hitl list`."

      - alert: CloisterBudgetNearlySpent
        expr: >-
          sum by (cloister_scope, cloister_owner, cloister_budget)
          (max by (cloister_cell, cloister_scope, cloister_owner, cloister_budget) (cloister_budget_spent))
          / max by (cloister_scope, cloister_owner, cloister_budget) (cloister_budget_limit > 0) > 0.9
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cloister_owner }} has used nine tenths of its {{ $labels.cloister_budget }}."
          description: >-
            `cloister usage --by user` shows who. Raise the budget in the policy, or its turns will be refused with
            usage_limit.
