// A row for each loop and job, which opens to its report.

const REPORT_PATIENCE_MS = 20_000;
/** A report also changes with a dialog, the clock and `status.details`, so an open one is asked for again. */
const OPEN_REPORT_LASTS_MS = 2500;
/** What to type next changes when a Claude Code exits, or a deadline passes. */
const ADVICE_LASTS_MS = 15_000;

/** `{ body }`, or `{ failure }` with the cause. */
async function load(name) {
  const answer = await ask(name, REPORT_PATIENCE_MS);
  const body = await (answer?.ok ? answer.json() : answer?.text())?.catch(() => null);
  return answer?.ok && body ? { body } : { failure: body?.trim() || "the service does not answer" };
}

const unread = (what, failure) => make("p.faint", `The ${what} could not be read: `, isolated(failure));

function whenOf({ state, started_at: startedAt, updated_at: updatedAt, added_at: addedAt }, now) {
  const since = (time) => duration(now - Date.parse(time));
  if (state === "queued") return `added ${since(addedAt)} ago`;
  if (state === "running") return startedAt ? `began ${since(startedAt)} ago` : "getting ready";
  return state === "active" ? `for ${since(startedAt)}` : `${since(updatedAt)} ago`;
}

function sizeOf(work, report) {
  const size = work.isJob && work.state !== "running" ? work : { ...report?.changes, files: report?.changes.file_count };
  if (typeof size.files !== "number") return null;
  return size.files ? [`${count(size.files, "file")} `, lineCounts(size)] : "no files";
}

function costOf({ tokens, plan, round }, report) {
  const dollars = report?.agent_cost_usd && report.agent_cost_usd + report.reviewer_cost_usd;
  const rounds = round ?? report?.rounds;
  return joined(
    tokens && `${tokenCount(tokens)} tokens`,
    dollars && `$${dollars.toFixed(2)}`,
    rounds && count(rounds, "round"),
    plan && `plan ${plan.done}/${plan.total}`,
  );
}

function headOf(work, report, scene) {
  const { shape, words } = outcomeOf(work);
  const session = scene.sessions.find((session) => loopOf(session)?.id === work.id);
  const hasTwin = scene.work.some((other) => other !== work && other.name === work.name && other.cwd === work.cwd);
  const place = dotted(folderName(work.cwd, scene.folders), work.isJob ? "job" : isolated(session?.window), hasTwin && work.id.slice(0, 6));
  return [
    icon(shape),
    make("span.who", make("b.title", isolated(work.name)), make("small.folder", place)),
    make("span.what", make("b.outcome", words), make("small", whenOf(work, scene.now))),
    make("span.figures", make("span.size", sizeOf(work, report)), make("small.cost", costOf(work, report))),
  ];
}

const rowDetailOf = ({ obstacle, reason, detail }) => (obstacle ? `Not accepted: ${obstacle}` : reason !== "done" && detail);

/** What it asks or waits for, and what to type. */
function noteOf(work, report, { queue }) {
  if (work.state === "queued") return !queue.waits_for && work.ahead && make("p.faint", "It waits for ", isolated(work.ahead), ".");
  if (!work.needs_user) return null;
  const detail = rowDetailOf(work);
  const dismissal = !work.is_open && ` \`claude-hooks loop cancel ${work.id}\` lets it go.`;
  const next = work.isJob ? work.next_command && command(work.next_command) : report?.next_step && withCommands(report.next_step + (dismissal || ""));
  return [detail && make("div.asking", prose(withLineBreaks(detail))), next && make("p.next", next)];
}

/** It stays with its loop, so that an open report stays open. */
class LoopRow {
  #head = make("button.head");
  #note = make("div.note");
  #facts = make("div.facts");
  #diff = make("div.diff");
  #footer = make("p.footer");
  #body = make("div.report", this.#facts, this.#diff, this.#footer);
  element = make("li", this.#head, this.#note, this.#body);

  #work;
  #scene;
  #report = {};
  /** What the report and the diff were asked for, and when the report came. */
  #asked = {};
  #isLoading = false;

  constructor(id) {
    this.element.id = `loop-${id}`;
    this.#head.onclick = () => this.setOpen(this.#body.hidden);
    this.#head.ariaExpanded = false;
    this.#body.hidden = true;
  }

  get isOpen() {
    return !this.#body.hidden;
  }

  setOpen(isOpen) {
    this.#head.ariaExpanded = isOpen;
    this.#body.hidden = !isOpen;
    // Text from an old report may no longer be served.
    this.#facts.replaceChildren(make("p.faint", this.#hasReport ? "Reading the report…" : ""));
    this.#diff.replaceChildren();
    this.#asked = {};
    this.draw(this.#work, this.#scene);
    if (isOpen) this.refresh();
  }

  draw(work, scene) {
    [this.#work, this.#scene] = [work, scene];
    this.element.dataset.tone = outcomeOf(work).shape;
    this.#head.title = harmless(joined(work.cwd, work.id));
    update(this.#head, headOf(work, this.#report.body, scene));
    update(this.#note, noteOf(work, this.#report.body, scene));
    if (!this.isOpen) return;
    if (!this.#hasReport) update(this.#facts, make("dl", fact("Outcome", "It has not run yet."), taskFact(work.task)));
    update(this.#footer, footerOf(work, this.#report.body));
  }

  /** The report has the row's size and next step, so a closed row asks for it too. */
  get isOutdated() {
    if (!this.#hasReport || this.#isLoading) return false;
    const hasAdvice = this.#work.needs_user && !this.#work.isJob;
    const lasts = this.isOpen ? OPEN_REPORT_LASTS_MS : hasAdvice || this.#report.failure ? ADVICE_LASTS_MS : Infinity;
    return this.#asked.version !== this.#version || Date.now() - this.#asked.at > lasts;
  }

  async refresh() {
    if (!this.isOutdated) return;
    const version = this.#version;
    this.#isLoading = true;
    this.#report = await load(`loops/${this.#work.id}`);
    Object.assign(this.#asked, { version, at: Date.now() });
    const { body, failure } = this.#report;
    this.draw(this.#work, this.#scene);
    if (this.isOpen) {
      update(this.#facts, body ? reportParts(body, this.#work) : unread("report", failure));
      await this.#refreshDiff(body);
    }
    this.#isLoading = false;
  }

  async #refreshDiff(report) {
    const version = report?.changes.files.length ? JSON.stringify([report.updated_at, report.changes]) : null;
    if (this.#asked.diff === version) return;
    const { body, failure } = version ? await load(`loops/${report.id}/diff`) : {};
    this.#asked.diff = failure ? undefined : version;
    this.#diff.replaceChildren(...make("div", body && diffParts(body), failure && unread("diff", failure)).children);
  }

  get #hasReport() {
    return !this.#work.isJob || this.#work.has_loop;
  }

  get #version() {
    return joined(this.#work.updated_at, this.#work.state, this.#work.is_open);
  }
}

let isFillingRows = false;

/** Closed rows ask one at a time, which leaves the browser a connection for an open one. */
async function refreshReports(rows) {
  rows.filter((row) => row.isOpen).forEach((row) => row.refresh());
  if (isFillingRows) return;
  isFillingRows = true;
  try {
    for (const row of rows) await row.refresh();
  } finally {
    isFillingRows = false;
  }
}
