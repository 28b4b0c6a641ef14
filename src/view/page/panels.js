/* The progress, the warnings, the curves and a queue's table. All text goes in as text. */
/* exported sayNumber, showMessage, showPanels */

const MOST_JOBS = 500;

const STATUS_WORDS = {
  running: "Running",
  ok: "Finished",
  stopped: "Stopped early, and --resume goes on",
  killed: "Not running: it was killed, and --resume goes on",
  failed: "Failed",
  refused: "Refused",
};

function sayNumber(value) {
  const rounded = Number(Number(value).toPrecision(4)), size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

function sayProgress(progress, running) {
  const seconds = progress.seconds_left;
  const [unit, name] = seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  const left = running && seconds > 0 ? `, about ${Math.round(seconds / unit)} ${name} left` : "";
  return `step ${progress.step} (${Math.floor(100 * progress.fraction)}%)${left}`;
}

function element(tag, style, text) {
  return Object.assign(document.createElement(tag), {className: style, textContent: text});
}

/* No text hides it. */
function showMessage(node, text) {
  node.hidden = !text;
  if (node.textContent !== text) node.textContent = text;
}

/* What has not changed stays, and so does a selection in it. */
function fill(node, children) {
  const old = node.children;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i])))
    node.replaceChildren(...children);
}

function chart(curve) {
  const add = (parent, tag, attributes, text = "") => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  };
  const points = curve.points.filter(point => point.every(Number.isFinite));
  const figure = element("figure", "", ""), svg = add(figure, "svg", {viewBox: "0 0 500 190"});
  if (!points.length) return figure;
  const [times, values] = [0, 1].map(k => {
    const column = points.map(point => point[k]);
    return [Math.min(...column), Math.max(...column)];
  });
  const share = (value, [low, high]) => high > low ? (value - low) / (high - low) : 0.5;
  const line = points.map(([x, y]) => [80 + 410 * share(x, times), 165 - 135 * share(y, values)]);
  const latest = sayNumber(points[points.length - 1][1]), end = {"text-anchor": "end"};
  add(svg, "text", {x: 80, y: 18, class: "title"}, `${curve.title}: ${latest}`);
  add(svg, "rect", {x: 80, y: 30, width: 410, height: 135});
  add(svg, "polyline", {points: [line[0], ...line].join(" ")});
  add(svg, "text", {x: 75, y: 40, ...end}, sayNumber(values[1]));
  add(svg, "text", {x: 75, y: 165, ...end}, sayNumber(values[0]));
  add(svg, "text", {x: 80, y: 182}, `time ${sayNumber(times[0])}`);
  add(svg, "text", {x: 490, y: 182, ...end}, sayNumber(times[1]));
  return figure;
}

function jobTable(jobs, served) {
  const table = element("table", "", "");
  table.insertRow().append(...["job", "name", "state", "progress", "command", "messages"]
    .map(heading => element("th", "", heading)));
  for (const job of jobs) {
    const messages = [job.error, ...job.warnings || []].filter(Boolean).join(" · ");
    table.insertRow().append(
      ...[job.id, job.name, job.state, job.progress && sayProgress(job.progress, served)]
        .map(text => element("td", "", text || "")),
      element("td", "text", (job.arguments || []).join(" ")), element("td", "text", messages));
  }
  return table;
}

/* Both return the line of status. */
function showQueue(root, queue) {
  const jobs = queue.jobs || [], counts = new Map();
  for (const job of jobs) counts.set(job.state, (counts.get(job.state) || 0) + 1);
  const rank = job => ["queued", "failed", "running"].indexOf(job.state);
  const shown = [...jobs].sort((a, b) => rank(b) - rank(a) || a.id - b.id).slice(0, MOST_JOBS);
  root.querySelector(".queue").hidden = false;
  fill(root.querySelector(".queue"), [jobTable(shown, queue.server)]);
  const states = [...counts].map(([state, count]) => `${count} ${state}`).join(", ") || "No jobs";
  return `${states}. ${queue.server ? "A" : "No"} server is running.` +
    (shown.length < jobs.length ? ` The table has ${shown.length} of the jobs.` : "");
}

function showRun(root, state) {
  const latest = state.frames[state.frames.length - 1], bar = root.querySelector("progress");
  const words = STATUS_WORDS[state.status] || "Ended", done = state.status === "ok";
  bar.hidden = !latest;
  bar.value = done ? 1 : latest && latest.fraction || 0;
  fill(root.querySelector(".curves"), state.curves.map(chart));
  if (!latest) return `${words}. There is no sample to show.`;
  if (state.status === "running") return `${words}. At ${sayProgress(latest, true)}.`;
  return done ? `${words}.` : `${words}. The last sample is of ${sayProgress(latest, false)}.`;
}

function showPanels(root, state) {
  const messages = [state.error, ...state.warnings || []].filter(Boolean);
  fill(root.querySelector(".warnings"), messages.map(text => element("p", "caution", text)));
  showMessage(root.querySelector(".status"),
    state.frames ? showRun(root, state) : showQueue(root, state.queue || {}));
}
