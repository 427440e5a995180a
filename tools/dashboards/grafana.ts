// Turns a compact description into Grafana's dashboard model.

export type Panel = {
  type: "stat" | "timeseries" | "bargauge" | "table" | "traces";
  title: string;
  description: string;
  /** Of 24 columns. */
  width: number;
  height: number;
  targets: object[];
  fieldConfig?: object;
};

export type Dashboard = { name: string; title: string; source: "prometheus" | "tempo"; panels: Panel[] };

/** From a legend to its PromQL. Each of Cloister's metrics in it is narrowed to the chosen cells. */
type Queries = Record<string, string>;

function narrowed(expr: string): string {
  return expr.replace(
    /\b((?:cloister|gen_ai)_\w+)\{([^}]*)\}/g,
    (_, name, matchers) => `${name}{cloister_cell=~"$cell"${matchers && `, ${matchers}`}}`,
  );
}

function metricPanel(
  type: Panel["type"],
  width: number,
  height: number,
): (title: string, unit: string, description: string, queries: Queries) => Panel {
  return (title, unit, description, queries) => ({
    type,
    title,
    description,
    width,
    height,
    fieldConfig: {
      defaults: {
        unit,
        color: { mode: "palette-classic" },
        ...(unit === "percentunit" && { min: 0, max: 1 }),
      },
    },
    targets: Object.entries(queries).map(([legendFormat, expr]) => ({
      expr: narrowed(expr),
      legendFormat,
      instant: type !== "timeseries",
    })),
  });
}

export const stat = metricPanel("stat", 6, 4);
export const graph = metricPanel("timeseries", 12, 8);
export const bars = metricPanel("bargauge", 12, 8);

/** Each trace's id opens it in the same dashboard. */
export function search(title: string, description: string, query: string): Panel {
  const links = [{ title: "Show this trace", url: `/d/cloister-turn?var-trace=\${__value.raw}&\${__url_time_range}` }];
  return {
    type: "table",
    title,
    description,
    width: 12,
    height: 8,
    targets: [{ queryType: "traceql", query, limit: 20, tableType: "traces" }],
    fieldConfig: {
      overrides: [{ matcher: { id: "byName", options: "traceID" }, properties: [{ id: "links", value: links }] }],
    },
  };
}

export function grafanaModelOf({ name, title, source, panels }: Dashboard): object {
  const datasource = { type: source, uid: `\${source}` };
  const cell = {
    type: "query",
    name: "cell",
    datasource,
    query: "label_values(cloister_started, cloister_cell)",
    refresh: 2,
    multi: true,
    includeAll: true,
    allValue: ".+",
    current: { text: "All", value: "$__all" },
  };
  const typed = ["receipt", "trace"].map((variable) => ({ type: "textbox", name: variable, query: "" }));
  let [x, y] = [0, 0];
  return {
    uid: `cloister-${name}`,
    title: `Cloister: ${title}`,
    tags: ["cloister"],
    schemaVersion: 39,
    time: { from: "now-6h", to: "now" },
    refresh: source === "prometheus" ? "30s" : "",
    links: [{ type: "dashboards", tags: ["cloister"], keepTime: true }],
    templating: {
      list: [{ type: "datasource", name: "source", query: source }, ...(source === "tempo" ? typed : [cell])],
    },
    panels: panels.map(({ width: w, height: h, targets, ...panel }, at) => {
      const gridPos = { x, y, w, h };
      [x, y] = x + w < 24 ? [x + w, y] : [0, y + h];
      const lettered = targets.map((target, index) => ({ refId: String.fromCharCode(65 + index), ...target }));
      return { id: at + 1, ...panel, gridPos, datasource, targets: lettered };
    }),
  };
}
