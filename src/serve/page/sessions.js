// A row for each running session.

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
  loop: "Its loop needs you",
  suspended: "Suspended",
  waiting: "Waiting",
  busy: "Working",
  idle: "Idle",
};

function loopGauge(loop) {
  if (!loop) return null;
  const planned = loop.rounds >= loop.round ? loop.rounds : null;
  const plan = loop.plan && `Plan ${loop.plan.done}/${loop.plan.total}`;
  const filled = plan ? loop.plan.done / loop.plan.total : planned && loop.round / planned;
  const { shape, words } = outcomeOf(loop);
  if (loop.state !== "active") {
    const value = `${words} ${loop.state === "ended" ? "after" : "in"} round ${loop.round}`;
    return { value, label: dotted(isolated(loop.name), plan), tone: shape };
  }
  const of = planned ? ` of ${planned}` : "";
  const value = plan ? `${plan}, round ${loop.round}` : `Round ${loop.round}${of}`;
  return { value, label: isolated(loop.name), filled };
}

function contextGauge({ context_percent: percent, context_tokens: tokens }) {
  if (tokens === null) return null;
  if (percent === null) return { value: tokenCount(tokens), label: "context" };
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

function gauge(selector, shown) {
  if (!shown) return null;
  const bar = typeof shown.filled === "number" && make("span.bar");
  if (bar) bar.style.setProperty("--filled", `${100 * shown.filled}%`);
  const element = make(`${selector}.gauge`, make("b", shown.value), make("small", shown.label), bar);
  element.classList.toggle("urgent", Boolean(shown.urgent));
  if (shown.tone) element.dataset.tone = shown.tone;
  return element;
}

const loopOf = (session) => session.loop ?? session.last_loop;

/** In tmux, the window and then the project. Elsewhere, the project and then the terminal. */
function placeOf(session, { sessions, folders }) {
  const { channel, window, cwd, pane, pid } = session;
  const hasTwin = sessions.some((other) => other !== session && other.window === window && other.cwd === cwd);
  const exactly = hasTwin && (pane ? `pane ${pane}` : pid && `pid ${pid}`);
  const project = folderName(cwd, folders);
  return channel === null ? [project, dotted(window ?? "no terminal", exactly)] : [isolated(window), dotted(project, exactly)];
}

function sessionNote({ state, detail, asking, channel, session_id: id }) {
  // A question's tool would only repeat the headline.
  const tool = detail !== "question" && asking?.tool;
  const text = asking?.text && (tool ? make("code", withLineBreaks(asking.text)) : prose(withLineBreaks(asking.text)));
  const jump = state === "waiting" && channel !== null && id && command(`claude-hooks jump ${id.slice(0, 8)}`);
  return make("div.note", (tool || text) && make("div.asking", tool && make("b", isolated(tool)), text), jump && make("p.next", jump));
}

function drawSession(row, session, scene) {
  const { state, detail, background } = session;
  const [name, place] = placeOf(session, scene);
  const remarks = joined(
    duration(scene.now - Date.parse(session.since)),
    spaced(session.error),
    session.retry_at && `next try in ${duration(Date.parse(session.retry_at) - scene.now)}`,
    background.length && `${background.length} in background`,
    session.source === "inferred" && "inferred",
  );
  const loop = gauge("a.loop", loopGauge(loopOf(session)));
  if (loop) loop.href = `#loop-${loopOf(session).id}`;
  const head = make(
    "div.head",
    make("i.dot"),
    make("span.who", make("b.name", name), make("small", place)),
    make("span.what", make("b.state", HEADLINES[detail] ?? HEADLINES[state]), make("small", remarks)),
    make("span.gauges", loop, gauge("span.context", contextGauge(session)), gauge("span.cache", cacheGauge(session, scene.now))),
  );
  head.title = harmless(joined(session.cwd, session.session_id));
  row.className = `session ${state}`;
  update(row, head, sessionNote(session));
}
