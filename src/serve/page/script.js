// Users' text reaches the page only through textContent and title.

const RETRY_MS = 1500;
// The service sends the time every 15 s.
const SILENCE_MS = 40_000;
const CACHE_URGENT_MS = 60_000;
const CONTEXT_URGENT_PERCENT = 85;

const HEADLINES = {
  permission: "Needs permission",
  question: "Has a question",
  dialog: "Has a dialog open",
  api_error: "Hit an API error",
  compacting: "Compacting",
  subagent: "Subagent at work",
  background: "Waits for background work",
  retry: "Will try again",
  waiting: "Waiting",
  busy: "Working",
  idle: "Idle",
};

const ICONS = {
  waiting: '<path d="M8 0l8 8-8 8-8-8z" fill="#f08c00"/>',
  busy: '<circle cx="8" cy="8" r="6.5" fill="#1fa67d"/>',
  idle: '<circle cx="8" cy="8" r="5.5" fill="none" stroke="#888" stroke-width="2"/>',
};

const find = (selector, within = document) => within.querySelector(selector);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const spaced = (code) => code?.replaceAll("_", " ");

let sessions = [];
// The host's clock less this device's.
let skew = 0;

/** Leaves equal text alone, so that a selection survives. */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

function loopGauge({ loop }) {
  if (!loop) return null;
  const planned = loop.rounds >= loop.round ? loop.rounds : null;
  const last = planned ?? (loop.max === null ? null : loop.max + 1);
  const of = last === null ? "" : ` of ${planned ? "" : "at most "}${last}`;
  const paused = loop.state === "paused";
  const { plan } = loop;
  const progress = plan ? `Plan ${plan.done}/${plan.total}` : null;
  const running = progress ? `${progress}, round ${loop.round}` : `Round ${loop.round}${of}`;
  return {
    value: paused ? `Paused: ${spaced(loop.reason)}` : running,
    label: paused && progress ? `${loop.name} · ${progress}` : loop.name,
    filled: plan ? plan.done / plan.total : last && loop.round / last,
    urgent: paused,
  };
}

function contextGauge({ context_percent: percent, context_tokens: tokens }) {
  if (tokens === null) return null;
  if (percent === null) return { value: `${Math.ceil(tokens / 1000)}k`, label: "context" };
  const urgent = percent >= CONTEXT_URGENT_PERCENT;
  return { value: `${percent}%`, label: "context", filled: percent / 100, urgent };
}

function cacheGauge({ cache_expires_at: expiry }, now) {
  if (!expiry) return null;
  const left = Date.parse(expiry) - now;
  if (left <= 0) return { value: "cold", label: "cache" };
  const seconds = Math.floor(left / 1000);
  const value = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return { value, label: "cache", urgent: left < CACHE_URGENT_MS };
}

function drawGauge(element, gauge) {
  element.hidden = !gauge;
  if (!gauge) return;
  element.classList.toggle("urgent", Boolean(gauge.urgent));
  write(find("b", element), gauge.value);
  write(find("small", element), gauge.label);
  const bar = find(".bar", element);
  if (!bar) return;
  bar.hidden = typeof gauge.filled !== "number";
  bar.style.setProperty("--filled", `${100 * gauge.filled}%`);
}

function drawSession(row, session, now) {
  const { state, detail, channel, cwd, background } = session;
  const project = cwd.split("/").findLast(Boolean) ?? cwd;
  row.className = state;
  row.title = joined(cwd, session.pane && `pane ${session.pane}`, session.session_id);
  write(find(".name", row), channel ?? project);
  write(find(".project", row), channel === null ? "outside tmux" : project);
  write(find(".state", row), HEADLINES[detail] ?? HEADLINES[state]);
  const remarks = joined(
    duration(now - Date.parse(session.since)),
    spaced(session.error),
    session.retry_at && `next try in ${duration(Date.parse(session.retry_at) - now)}`,
    background.length && `${background.length} in background`,
    session.source === "inferred" && "inferred",
  );
  write(find(".age", row), remarks);
  drawGauge(find(".loop", row), loopGauge(session));
  drawGauge(find(".context", row), contextGauge(session));
  drawGauge(find(".cache", row), cacheGauge(session, now));
  find(".gauges", row).hidden = !find(".gauge:not([hidden])", row);
}

function drawSessions() {
  const list = find("#sessions");
  while (list.children.length > sessions.length) list.lastElementChild.remove();
  while (list.children.length < sessions.length) {
    list.append(find("template").content.firstElementChild.cloneNode(true));
  }
  const now = Date.now() + skew;
  sessions.forEach((session, index) => drawSession(list.children[index], session, now));
}

function drawTab(prefix, state) {
  document.title = `${prefix}Claude Code sessions`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${ICONS[state]}</svg>`;
  find("link[rel=icon]").href = `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

function drawSummary() {
  const count = (state) => sessions.filter((session) => session.state === state).length;
  for (const state of ["waiting", "busy", "idle"]) {
    write(find(`#tally .${state} b`), String(count(state)));
  }
  const waiting = count("waiting");
  let headline = sessions.length ? "Nothing is waiting for you" : "No sessions";
  if (waiting) headline = waiting === 1 ? "1 session needs you" : `${waiting} sessions need you`;
  write(find("h1"), headline);
  find("#empty").hidden = sessions.length > 0;
  drawTab(waiting ? `(${waiting}) ` : "", sessions[0]?.state ?? "idle");
}

/** With no message, the page is live again. */
function drawOffline(message) {
  document.body.classList.toggle("stale", Boolean(message));
  find("#offline").hidden = !message;
  if (!message) return;
  write(find("#offline"), message);
  write(find("h1"), "Not connected");
  drawTab("(offline) ", "idle");
}

// Relative to the page, so that a reverse proxy can put it anywhere.
const beside = (name) => `${location.origin}${location.pathname.replace(/\/?$/, "/")}${name}`;

/** EventSource gives up after an HTTP error and cannot see a dead link, so we retry ourselves. */
function connect() {
  const events = new EventSource(beside("events"));
  let watchdog;
  const retry = async () => {
    events.close();
    clearTimeout(watchdog);
    const signal = AbortSignal.timeout(RETRY_MS);
    const health = await fetch(beside("healthz"), { signal }).catch(() => null);
    drawOffline(
      health?.status === 401
        ? "The service has a new token. Open the address that it printed."
        : "What is below may be out of date. Reconnecting…",
    );
    setTimeout(connect, RETRY_MS);
  };
  const heard = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(retry, SILENCE_MS);
  };
  heard();
  events.onerror = retry;
  events.addEventListener("time", ({ data }) => {
    heard();
    skew = Date.parse(JSON.parse(data)) - Date.now();
  });
  events.onmessage = ({ data }) => {
    heard();
    ({ sessions } = JSON.parse(data));
    drawOffline(null);
    drawSummary();
    drawSessions();
  };
}

// The token has earned a cookie, and should not stay in the address bar.
if (location.search) history.replaceState(null, "", location.origin + location.pathname);
setInterval(() => document.hidden || drawSessions(), 1000);
connect();
