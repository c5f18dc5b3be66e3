import { get } from "../api.js";
import { h } from "../dom.js";
import { count, figure, label } from "../format.js";
import { empty, link, notice, outsideLink, pageHead, panel, time } from "../parts/common.js";
import { checkbox, field, pageForm } from "../parts/forms.js";
import { faultsOf, health, load, problemsOf, watermarkAge } from "../parts/health.js";
import { live } from "../parts/live.js";
import { paged, table } from "../parts/tables.js";
import { throughputCharts } from "../parts/throughput.js";
import { plainly } from "../reasons.js";

const LOADS_SHOWN = 5;
const FEW_SOURCES = 8;
const DASHBOARD_PAGES = { Replicas: "serve", "Shard owners": "actors", Jobs: "jobs" };
const LOOPBACK = /^(127\.|localhost$|\[::1\]$)/;

export function sourcesView(fields) {
  const form = pageForm(
    "sources",
    h(
      "div.fields",
      field("Name", { type: "search", name: "name", value: fields.name, placeholder: "any" }),
      checkbox("Only those that need attention", { name: "troubled", checked: Boolean(fields.troubled) }),
      h("button", "Show"),
    ),
  );
  form.hidden = !(fields.name || fields.troubled);

  async function read() {
    const status = await get("status");
    form.hidden &&= Object.keys(status.sources).length <= FEW_SOURCES;
    return status;
  }

  const render = (status) => [
    status.failures.map(({ task, error, since }) =>
      notice("bad", `${label(task)} is failing`, plainly(error), ["Since ", time(since)]),
    ),
    list(status, fields),
    loads(status),
    throughputCharts(status),
    status.webhooks?.length > 0 && webhooks(status.webhooks),
    status.dashboard_url && dashboard(new URL(status.dashboard_url)),
    h("p.muted.small", "As of ", time(status.generated_at), ` · ledger at ${figure(status.ledger.position)}`),
  ];
  const [overview] = live(render, read);
  return [
    pageHead("Sources", "How fresh each is. Those that need attention come first.", link("shards", {}, "Shards")),
    form,
    overview,
  ];
}

function loads({ sources }) {
  const loading = Object.entries(sources).filter(([, { progress }]) => progress?.total || progress?.done);
  const rows = loading
    .slice(0, LOADS_SHOWN)
    .map(([name, { progress }]) => h("div", link("source", { name }, name), load(progress)));
  const rest = loading.length - rows.length;
  return (
    rows.length > 0 && panel("Loading", rows, rest > 0 && h("p.muted.small", `And ${count(rest, "other source")}.`))
  );
}

function list({ sources }, fields) {
  const all = Object.entries(sources);
  if (all.length === 0) return empty("No sources yet", "Declare one in the configuration file.");
  const isWell = ([, source]) => faultsOf(source).length === 0;
  const wanted = fields.name?.trim().toLowerCase() ?? "";
  const matching = all
    .filter((each) => each[0].toLowerCase().includes(wanted) && !(fields.troubled && isWell(each)))
    .toSorted((a, b) => isWell(a) - isWell(b) || a[0].localeCompare(b[0], "en", { numeric: true }));
  if (matching.length === 0) return empty("No source matches");
  const row = ([name, source]) => [
    link("source", { name }, name),
    [health(source), h("span.clipped.muted", problemsOf(source)[0])],
    source.kind,
    figure(source.documents),
    watermarkAge(source),
    figure(source.quarantined_count),
    figure(source.skipped_count),
  ];
  const headings = ["Source", "State", "Kind", "Documents", "Confirmed", "Quarantined", "Skipped"];
  const rows = paged("sources", fields, matching, (part) => table("Sources", headings, part.map(row)));
  return h("section.card.listing", h("h2", count(matching.length, "source")), rows);
}

function webhooks(hooks) {
  const row = ({ receiver, pending, delivered_at, failing_since, last_error }) => [
    receiver,
    figure(pending),
    time(delivered_at, "never"),
    failing_since && h("span.problem", plainly(last_error ?? "failing"), " Since ", time(failing_since)),
  ];
  return panel("Webhooks", table("Webhooks", ["Receiver", "Pending", "Last delivery", "Problem"], hooks.map(row)));
}

/** A private cluster's dashboard listens only on its own machine, where a link from elsewhere would not lead. */
function dashboard({ origin, hostname, port }) {
  const isElsewhere = LOOPBACK.test(hostname) && !LOOPBACK.test(location.hostname);
  const tunnel = h("code", `ssh -L ${port}:${hostname}:${port} ${location.hostname}`);
  return panel(
    "Ray dashboard",
    h(
      "p.row.small",
      Object.entries(DASHBOARD_PAGES).map(([name, page]) => outsideLink(`${origin}/#/${page}`, name)),
    ),
    isElsewhere &&
      h("p.muted.small", "It listens only on the service's machine. To reach it from here, first run ", tunnel),
    h("p.muted.small", "If it asks for a token, that is in ", h("code", "ray.token"), " in the service's data folder."),
  );
}
