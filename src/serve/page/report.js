// A loop's report. Without `status.details` its texts are null and its lists are empty.

const MOST_ITEMS = 12;
const OUTDATED = ", not counting the last round";

const code = (text) => text && make("code", text);
const quote = (text) => text && make("pre", text);
const fact = (label, summary, ...more) => make("div", make("dt", label), make("dd", make("p", summary), ...more));
const taskFact = (task) => task && fact("Task", null, prose(task));

function items(total, rows) {
  if (!rows.length) return null;
  const more = total > MOST_ITEMS && make("li.faint", `and ${total - MOST_ITEMS} more`);
  return make("ul.items", rows.slice(0, MOST_ITEMS).map((row) => make("li", row)), more);
}

const lineCounts = ({ added, removed }) =>
  make("span.lines", added === null ? "binary" : [make("ins", `+${added}`), removed && make("del", ` −${removed}`)]);

function spendingFact({ tokens, budget, agent_cost_usd: agent, reviewer_cost_usd: reviewer }) {
  const used = tokens === null ? "unknown" : tokenCount(tokens) + (budget ? ` of ${tokenCount(budget)}` : "");
  const cost = (dollars, who) => dollars !== null && `$${dollars.toFixed(2)} for the ${who}`;
  return fact("Tokens", joined(used, cost(agent, "agent"), cost(reviewer, "reviewer")));
}

function filesFact(changes) {
  const { file_count: total, files } = changes;
  if (total === null) return fact("Files", dotted("unknown", isolated(changes.why_unknown)));
  const summary = total ? [`${total} changed `, lineCounts(changes)] : ["none changed"];
  const remarks = [!changes.whole && OUTDATED, changes.worktree && [" in ", path(changes.worktree)]];
  return fact("Files", [...summary, ...remarks], items(total, files.map((file) => [code(path(file.path)), lineCounts(file)])));
}

function commitsFact({ commit_count: total, commits }) {
  const rows = commits.toReversed().map(({ id, subject }) => [make("code.faint", id.slice(0, 7)), isolated(subject)]);
  return total !== null && fact("Commits", total ? String(total) : "none", items(total, rows));
}

function planFact({ file, done, total, reworded, items: all }, remark) {
  const rank = (item) => (item.set_aside ? 0 : !item.done ? 1 : item.reworded ? 2 : 3);
  const rows = all.toSorted((a, b) => rank(a) - rank(b)).map((item) => {
    const mark = icon(item.done ? "pass" : item.set_aside ? "unknown" : "open");
    mark.ariaHidden = null;
    mark.ariaLabel = item.done ? "done" : item.set_aside ? "set aside" : "open";
    const addition = item.set_aside ?? item.reworded?.now;
    return [mark, make("span", isolated(item.reworded?.was ?? item.title), addition && make("div.faint", !item.set_aside && "Reworded: ", isolated(addition)))];
  });
  const summary = `${done} of ${total} done${reworded ? `, ${reworded} reworded` : ""} `;
  return fact("Plan", [summary, code(file), remark], items(all.length, rows));
}

function verdictFact(label, shapes, { subject, outcome, round, detail, output }) {
  const result = outcome ? make(`b.${verdictShape(shapes, outcome)}`, spaced(outcome)) : "not run";
  return fact(label, [result, outcome && ` in round ${round}`, " ", code(subject)], quote(output ?? detail));
}

const TREES = {
  work: "with the work",
  without_work: "without the work",
  original_tests: "with the original tests",
  unaltered: "with the work, in a private view",
};

function replayFact({ round, runs, in_copy: inCopy, rests_on_agents_tests: onAgentsTests }) {
  const summary = joined(`in round ${round}`, inCopy && "in a copy", onAgentsTests && "perhaps proven only by tests that the agent wrote");
  const parts = runs.map((run) => [make("p", make("b", spaced(run.outcome)), ` ${TREES[run.tree]}`), quote(run.last_lines)]);
  return fact("Replay", summary, ...parts);
}

function proofFilesFact({ changed, files, answer }, remark) {
  const summary = changed === 0 ? "unchanged" : changed ? `${changed} changed` : make("b.unknown", "could not be compared");
  return fact("Test files", [summary, remark], items(changed, files.map(code)), quote(answer && `The agent says: ${answer}`));
}

function declinedFact(declined) {
  const rows = declined.map(({ tool, text }) => [make("b", tool), code(text)]);
  return fact("Declined", count(declined.length, "dialog"), items(declined.length, rows));
}

function retriesFact(retries) {
  const causes = retries.map((retry) => retry.cause);
  const times = (cause) => `${causes.filter((other) => other === cause).length} × ${spaced(cause)}`;
  return fact("Retried", joined(...[...new Set(causes)].map(times)));
}

function reportParts(report, work) {
  const { outcome, detail, plan, check, review, declined, retries } = report;
  const [working, waiting] = [report.working_seconds, report.waiting_seconds].map((seconds) => duration(seconds * 1000));
  const remark = !report.up_to_date && OUTDATED;
  const gist = make(
    "dl",
    // The row of one that needs the user has its question or cause, and its next step.
    fact("Outcome", outcome, detail && !(work.needs_user && rowDetailOf(work) === detail) && make("div.faint", prose(withLineBreaks(detail)))),
    !work.needs_user && report.next_step && fact("Next", withCommands(report.next_step)),
    taskFact(report.task),
  );
  const facts = make(
    "dl.evidence",
    fact("Time", `${working} working · ${waiting} waiting`),
    spendingFact(report),
    filesFact(report.changes),
    commitsFact(report.changes),
    plan && planFact(plan, remark),
    check && verdictFact("Check", CHECK_SHAPES, check),
    report.replay && replayFact(report.replay),
    review && verdictFact("Review", REVIEW_SHAPES, review),
    report.proof_files && proofFilesFact(report.proof_files, remark),
    declined.length > 0 && declinedFact(declined),
    retries.length > 0 && retriesFact(retries),
    report.unreadable_lines > 0 && fact("History", `${count(report.unreadable_lines, "line")} could not be read`),
    report.last_message && fact("Agent", make("span.faint", "Its last message, which nothing has verified"), make("blockquote", prose(report.last_message))),
  );
  return [strip(report.strip), gist, facts];
}

/** What else can be done with a loop or a job. */
function footerOf({ id, name, isJob, state, next_command: next }, report) {
  const isWithheld = report?.task === null;
  const isResult = isJob && state === "ended";
  const commands = [
    isWithheld && `loop report ${id}`,
    report && `loop diff ${id}`,
    isResult && `job accept ${name}`,
    isResult && `job reply ${name} "WHAT TO CHANGE"`,
    isJob && `job drop ${name}`,
  ];
  const caveat = isWithheld && make("span", "Text from the session, and the diff, are served only with ", code("status.details"), ".");
  const lines = commands.filter(Boolean).map((words) => `claude-hooks ${words}`);
  return [caveat, lines.filter((line) => line !== next).map(command)];
}
