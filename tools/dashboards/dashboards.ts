import { bars, type Dashboard, graph, search, stat } from "./grafana.ts";

const rate = (series: string, by = ""): string => `sum by (${by}) (rate(${series}[$__rate_interval]))`;
const recent = (series: string, by = ""): string => `sum by (${by}) (increase(${series}[$__rate_interval]))`;
const total = (series: string, by = ""): string => `sum by (${by}) (increase(${series}[$__range]))`;
const quantile = (share: number, histogram: string, by: string): string =>
  `histogram_quantile(${share}, ${rate(`${histogram}_bucket{}`, `le, ${by}`)})`;

/** Replicas of a cell share a store, so each reports the same figure. */
const perCell = (gauge: string): string => `max by (cloister_cell) (${gauge})`;

const [cell, model, workspace] = ["cloister_cell", "gen_ai_request_model", "cloister_workspace"];
const legend = (...labels: string[]): string => labels.map((label) => `{{${label}}}`).join(" ");
const medianAndTail = (histogram: string, by: string): Record<string, string> => ({
  [`${legend(by)} p50`]: quantile(0.5, histogram, by),
  [`${legend(by)} p95`]: quantile(0.95, histogram, by),
});

const fabric = [
  stat("Cells ready", "none", "Cells with a process that takes turns.", {
    ready: `sum(${perCell("cloister_ready{}")})`,
  }),
  stat("Policy version", "none", "The two differ while a cell is behind.", {
    oldest: "min(cloister_fabric_policy_version{})",
    newest: "max(cloister_fabric_policy_version{})",
  }),
  stat("First certificate to expire", "s", "Enrol the cell again and restart it before then.", {
    left: "min(cloister_fabric_certificate_expiry{}) - time()",
  }),
  stat("Logs under alarm", "none", "A witness saw a log truncated, forked or rewritten.", {
    logs: 'sum(cloister_witness_logs{cloister_state=~"truncated|forked|rewritten"})',
  }),
  graph("State", "none", "Processes in each state. `cut_off` serves on local models; any other but `joined` refuses.", {
    [legend(cell, "cloister_state")]: `sum by (${cell}, cloister_state) (cloister_fabric_state{}) > 0`,
  }),
  graph("Members that each cell sees", "none", "Lines that part show a partition.", {
    [legend(cell)]: `min by (${cell}) (cloister_fabric_members{})`,
  }),
  graph("Time since the policy was confirmed", "s", "A cell refuses once this passes fabric.maxStale.", {
    [legend(cell)]: perCell("cloister_fabric_unconfirmed{}"),
  }),
  graph("Forwards and loans", "reqps", "Turns handed to another cell, and calls run for one.", {
    [legend(cell, "cloister_hop", "cloister_outcome")]: rate(
      "cloister_fabric_hops_total{}",
      `${cell}, cloister_hop, cloister_outcome`,
    ),
  }),
  graph("Witnessed logs", "none", "Other cells' logs, by what their witnesses make of them.", {
    [legend("cloister_state")]: "sum by (cloister_state) (cloister_witness_logs{})",
  }),
  graph("Messages ignored", "none", "Messages from NATS that failed a check.", {
    [legend("cloister_reason")]: recent("cloister_fabric_ignored_total{}", "cloister_reason"),
  }),
  graph("Commit time", "s", "A turn waits for two commits.", medianAndTail("cloister_store_commit_duration", cell)),
  graph("Failures to record", "none", "A cell that cannot write its log answers nothing.", {
    [legend(cell)]: recent("cloister_store_commit_failures_total{}", cell),
  }),
  graph("Disk used", "percentunit", "Of the data folder's volume.", {
    [legend(cell)]: perCell("1 - cloister_disk_free{} / cloister_disk_size{}"),
  }),
  graph("Memory", "bytes", "The largest process of each cell, without its models.", {
    [legend(cell)]: perCell("cloister_memory{}"),
  }),
];

const output = 'cloister_usage_tokens_total{gen_ai_token_type="output"}';
const calls = "gen_ai_client_operation_duration_count";

const inference = [
  stat("Models loaded", "none", "Local models in memory.", { loaded: "sum(cloister_inference_loaded{})" }),
  stat("Turns running", "none", "Running or queued, on any route.", { turns: "sum(cloister_turns_running{})" }),
  stat("Crashes", "none", "Model processes that died in this time range.", {
    crashes: total('cloister_inference_unloads_total{cloister_reason="crash"}'),
  }),
  stat("Providers paused", "none", "Open circuits.", { paused: "sum(cloister_provider_circuit_open{}) or vector(0)" }),
  graph("Output tokens a second", "none", "All turns together.", { [legend(model)]: rate(output, model) }),
  graph(
    "Time to first token",
    "s",
    "With the wait in the queue, and a load.",
    medianAndTail("gen_ai_server_time_to_first_token", model),
  ),
  graph("Queue", "none", "Calls waiting for a local model, and running on it.", {
    [`${legend(cell, model)} waiting`]: `sum by (${cell}, ${model}) (cloister_inference_queue_waiting{})`,
    [`${legend(cell, model)} running`]: `sum by (${cell}, ${model}) (cloister_inference_running{})`,
  }),
  graph(
    "Wait in the queue",
    "s",
    "If it grows, add sequences or a cell.",
    medianAndTail("cloister_inference_queue_wait", model),
  ),
  graph("Round-trips", "reqps", "Calls to a model. Those that failed name their error.", {
    [legend(model, "error_type")]: rate(`${calls}{}`, `${model}, error_type`),
  }),
  graph(
    "Length of a round-trip",
    "s",
    "From the call to its last token.",
    medianAndTail("gen_ai_client_operation_duration", model),
  ),
  graph("Loads", "none", "A failed load's reason is in the cell's log.", {
    [legend(model, "cloister_outcome")]: recent("cloister_inference_loads_total{}", `${model}, cloister_outcome`),
  }),
  graph("Unloads", "none", "Many for `memory` mean that models are pushing each other out.", {
    [legend(model, "cloister_reason")]: recent("cloister_inference_unloads_total{}", `${model}, cloister_reason`),
  }),
];

const refused = 'cloister_turns_total{cloister_outcome="refused"}';

const governance = [
  stat("Refused", "none", "Turns in this time range.", { refused: total(refused) }),
  stat("Degraded", "none", "A local model was called in place of a vendor's.", {
    degraded: total("cloister_degraded_total{}"),
  }),
  stat("Waiting for a person", "none", "Decisions that are pending now.", {
    pending: `sum(${perCell("cloister_decisions_pending{}")})`,
  }),
  stat("Injections withheld", "none", "Spans that the content guard kept from a model.", {
    withheld: total("cloister_injections_withheld_total{}"),
  }),
  graph("Turns by outcome", "reqps", "With those that get no receipt.", {
    [legend("cloister_outcome")]: rate("cloister_turns_total{}", "cloister_outcome"),
  }),
  graph("Refusals by notice", "reqps", "Why turns were refused.", {
    [legend("cloister_notice")]: `${rate(refused, "cloister_notice")} > 0`,
  }),
  graph("Routes", "reqps", "`relay` went to a vendor.", {
    [legend(cell, "cloister_route")]: rate(`${calls}{}`, `${cell}, cloister_route`),
    degraded: rate("cloister_degraded_total{}"),
  }),
  graph("Gate verdicts", "none", "Tool calls, counted when their turn ends.", {
    [legend("cloister_verdict", "cloister_reason")]:
      `${recent("cloister_gate_verdicts_total{}", "cloister_verdict, cloister_reason")} > 0`,
  }),
  bars("Redactions by kind", "none", "Values aliased in what left for a vendor or a tool.", {
    [legend("cloister_kind")]: `${total("cloister_redactions_total{}", "cloister_kind")} > 0`,
  }),
  graph("Content guard and output intercept", "none", "Spans kept from a model, and values kept from a reader.", {
    [`${legend(cell)} withheld`]: recent("cloister_injections_withheld_total{}", cell),
    [`${legend(cell)} masked`]: recent("cloister_masked_total{}", cell),
  }),
];

const [tokens, cost] = ["cloister_usage_tokens_total{}", "cloister_usage_cost_total{}"];
const budget = "cloister_scope, cloister_owner, cloister_budget";
const estimate = "An estimate: `cloister usage` has the exact figure.";

const usage = [
  stat("Turns", "short", estimate, { turns: total('cloister_turns_total{cloister_outcome="completed"}') }),
  stat("Input tokens", "short", estimate, { input: total('cloister_usage_tokens_total{gen_ai_token_type="input"}') }),
  stat("Output tokens", "short", estimate, { output: total(output) }),
  stat("Cost", "short", `In the currency of the prices. ${estimate}`, { cost: total(cost) }),
  graph("Tokens a second by workspace", "short", "The ten busiest.", {
    [legend(workspace)]: `topk(10, ${rate(tokens, workspace)})`,
  }),
  graph("Tokens a second by model", "short", "Input and output.", {
    [legend(model, "gen_ai_token_type")]: rate(tokens, `${model}, gen_ai_token_type`),
  }),
  bars("Cost by workspace", "short", "The ten dearest.", {
    [legend(workspace)]: `topk(10, ${total(cost, workspace)})`,
  }),
  bars("Cost by model", "short", "A model without a price costs nothing.", { [legend(model)]: total(cost, model) }),
  bars("Budgets used", "percentunit", "The twenty fullest, in their current day or month.", {
    [legend("cloister_owner", "cloister_budget")]:
      `topk(20, sum by (${budget}) (max by (${cell}, ${budget}) (cloister_budget_spent{})) / max by (${budget}) (cloister_budget_limit{} > 0))`,
  }),
  graph("Refused by a limit", "reqps", "`usage_limit` is a budget, and `rate_limited` a limit for the minute.", {
    [legend("cloister_notice")]: rate(
      'cloister_turns_total{cloister_notice=~"usage_limit|rate_limited"}',
      "cloister_notice",
    ),
  }),
];

const turn = [
  search(
    "By receipt",
    "Enter a receipt's id above, then follow the trace's id.",
    '{ span.cloister.receipt = "$receipt" } | select(span.cloister.cell, span.cloister.outcome)',
  ),
  search(
    "Turns that crossed cells",
    "Forwarded, or answered by a borrowed model.",
    '{ span.cloister.peer != "" } | select(span.cloister.cell, span.cloister.workspace)',
  ),
  {
    type: "traces" as const,
    title: "The turn",
    description: "Its spans on every cell. Enter a trace's id above, or follow one from a table.",
    width: 24,
    height: 14,
    targets: [{ queryType: "traceql", query: "$trace" }],
  },
  search(
    "Round-trips that failed",
    "A later model may still have answered.",
    '{ span.gen_ai.operation.name != "" && status = error } | select(span.gen_ai.request.model, span.error.type)',
  ),
  search(
    "Relayed or degraded",
    "What went to a vendor, or was meant to.",
    '{ span.cloister.route = "relay" || span.cloister.degraded = true } | select(span.cloister.label, span.gen_ai.usage.output_tokens)',
  ),
];

export const dashboards: Dashboard[] = [
  { name: "fabric", title: "fabric", source: "prometheus", panels: fabric },
  { name: "inference", title: "inference", source: "prometheus", panels: inference },
  { name: "governance", title: "governance", source: "prometheus", panels: governance },
  { name: "usage", title: "usage", source: "prometheus", panels: usage },
  { name: "turn", title: "one turn", source: "tempo", panels: turn },
];
