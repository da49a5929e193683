// A row for each of the last day's loops, which opens to its report.

const REPORT_PATIENCE_MS = 20_000;

/** Asks again only when the loop has changed, or the last try has failed. */
async function loadReport(row) {
  const { loop, changedAt } = row.dataset;
  if (!find("details", row).open || row.dataset.loadedAt === changedAt) return;
  row.dataset.loadedAt = changedAt;
  const answer = await ask(`loops/${loop}`, REPORT_PATIENCE_MS);
  const body = await (answer?.ok ? answer.json() : answer?.text())?.catch(() => null);
  if (row.dataset.loadedAt !== changedAt) return;
  if (answer?.ok && body) return find(".report", row).replaceChildren(...reportParts(body));
  const why = body?.trim() || "the service does not answer";
  const failure = `The report could not be read (${why}). Close and open it to try again.`;
  find(".report", row).replaceChildren(make("p.faint", failure));
}

function newLoopRow({ id }) {
  const row = fromTemplate("loop");
  row.id = `loop-${id}`;
  row.dataset.loop = id;
  find("details", row).ontoggle = ({ target }) => {
    if (target.open) loadReport(row);
    else delete row.dataset.loadedAt;
  };
  return row;
}

function drawLoop(row, loop, now) {
  const { shape, words } = outcomeOf(loop);
  if (row.dataset.tone !== shape) find(".icon", row).replaceWith(icon(shape));
  row.dataset.tone = shape;
  row.dataset.changedAt = `${loop.updated_at} ${loop.state}`;
  find("summary", row).title = joined(loop.cwd, loop.id);
  write(find(".title", row), loop.name);
  write(find(".folder", row), projectOf(loop.cwd));
  write(find(".outcome", row), words);
  const [started, updated] = [loop.started_at, loop.updated_at].map(Date.parse);
  const isActive = loop.state === "active";
  const when = isActive ? `for ${duration(now - started)}` : `${duration(now - updated)} ago`;
  write(find(".when", row), joined(when, loop.needs_user && "needs you"));
  const plan = loop.plan && `plan ${loop.plan.done}/${loop.plan.total}`;
  write(find(".rounds", row), joined(isActive ? `Round ${loop.round}` : count(loop.round, "round"), plan));
  const tokens = loop.tokens && `${tokenCount(loop.tokens)} tokens`;
  write(find(".cost", row), joined(!isActive && `in ${duration(updated - started)}`, tokens));
  loadReport(row);
}

/** A row stays with its loop, so that an open report stays open. */
function drawLoops(loops, now) {
  const list = find("#loops");
  const isFirst = !list.children.length;
  find("#day").hidden = !loops.length;
  const rows = loops.map((loop) => document.getElementById(`loop-${loop.id}`) ?? newLoopRow(loop));
  for (const row of [...list.children]) if (!rows.includes(row)) row.remove();
  rows.forEach((row, index) => {
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    drawLoop(row, loops[index], now);
  });
  if (isFirst) openLinkedLoop();
}

function openLinkedLoop() {
  const row = document.getElementById(location.hash.slice(1));
  if (!row?.dataset.loop) return;
  find("details", row).open = true;
  row.scrollIntoView();
}
