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
  const last = planned ?? (loop.max === null ? null : loop.max + 1);
  const plan = loop.plan && `Plan ${loop.plan.done}/${loop.plan.total}`;
  const filled = plan ? loop.plan.done / loop.plan.total : last && loop.round / last;
  const { shape, words } = outcomeOf(loop);
  if (loop.state !== "active") {
    const value = `${words} ${loop.state === "ended" ? "after" : "in"} round ${loop.round}`;
    return { value, label: joined(loop.name, plan), tone: shape };
  }
  const of = last === null ? "" : ` of ${planned ? "" : "at most "}${last}`;
  const value = plan ? `${plan}, round ${loop.round}` : `Round ${loop.round}${of}`;
  return { value, label: loop.name, filled };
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

function drawGauge(element, gauge) {
  element.hidden = !gauge;
  if (!gauge) return;
  element.classList.toggle("urgent", Boolean(gauge.urgent));
  element.dataset.tone = gauge.tone ?? "";
  write(find("b", element), gauge.value);
  write(find("small", element), gauge.label);
  const bar = find(".bar", element);
  if (!bar) return;
  bar.hidden = typeof gauge.filled !== "number";
  bar.style.setProperty("--filled", `${100 * gauge.filled}%`);
}

/** In tmux, the window and then the project. Elsewhere, the project and then the terminal. */
function placeOf({ channel, window, cwd }) {
  return channel === null ? [projectOf(cwd), window ?? "no terminal"] : [window, projectOf(cwd)];
}

function drawSession(row, session, hasTwin, now) {
  const { state, detail, cwd, pane, background, asking } = session;
  const [name, place] = placeOf(session);
  const exactly = pane ? `pane ${pane}` : session.pid && `pid ${session.pid}`;
  row.className = state;
  row.title = joined(cwd, exactly, session.session_id);
  write(find(".name", row), name);
  write(find(".project", row), joined(place, hasTwin && exactly));
  write(find(".state", row), HEADLINES[detail] ?? HEADLINES[state]);
  const remarks = joined(
    duration(now - Date.parse(session.since)),
    spaced(session.error),
    session.retry_at && `next try in ${duration(Date.parse(session.retry_at) - now)}`,
    background.length && `${background.length} in background`,
    session.source === "inferred" && "inferred",
  );
  write(find(".age", row), remarks);

  // A question's tool would only repeat the headline.
  const tool = detail === "question" ? null : asking?.tool;
  write(find(".asking b", row), tool);
  write(find(".asking span", row), asking?.text);
  find(".asking", row).hidden = !tool && !asking?.text;

  const loop = session.loop ?? session.last_loop;
  if (loop) find(".loop", row).href = `#loop-${loop.id}`;
  drawGauge(find(".loop", row), loopGauge(loop));
  drawGauge(find(".context", row), contextGauge(session));
  drawGauge(find(".cache", row), cacheGauge(session, now));
  find(".gauges", row).hidden = !find(".gauge:not([hidden])", row);
}

function drawSessions(sessions, now) {
  const list = find("#sessions");
  while (list.children.length > sessions.length) list.lastElementChild.remove();
  while (list.children.length < sessions.length) list.append(fromTemplate("session"));
  const places = sessions.map((session) => JSON.stringify(placeOf(session)));
  sessions.forEach((session, index) => {
    const hasTwin = places.indexOf(places[index]) !== places.lastIndexOf(places[index]);
    drawSession(list.children[index], session, hasTwin, now);
  });
}
