// The headline, the tab, the sections, and the start.

const TAB_ICONS = {
  waiting: '<path d="M8 0l8 8-8 8-8-8z" fill="#f08c00"/>',
  busy: '<circle cx="8" cy="8" r="6.5" fill="#3b8be0"/>',
  idle: '<circle cx="8" cy="8" r="5.5" fill="none" stroke="#888" stroke-width="2"/>',
};

function drawTab(prefix, state) {
  document.title = `${prefix}Claude Code sessions`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${TAB_ICONS[state]}</svg>`;
  const href = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  if (find("link[rel=icon]").href !== href) find("link[rel=icon]").href = href;
}

function drawSummary({ dialogs, questions, halts, results, faults, queue, sessions, work }) {
  const due = dialogs.length + questions.length + halts.length + results.length + faults;
  const calm = sessions.length || work.length ? "Nothing is waiting for you" : "No sessions";
  write(find("h1"), due ? `${count(due, "thing")} ${due === 1 ? "needs" : "need"} you` : calm);
  const inState = (rows, state) => rows.filter((row) => row.state === state).length;
  const proven = results.filter((result) => result.verdict === "proven").length;
  const [running, queued, busy] = [inState(queue, "running"), inState(queue, "queued"), inState(sessions, "busy")];
  const tally = joined(
    faults && `${count(faults, "problem")} with the queue`,
    dialogs.length && `${count(dialogs.length, "session")} waiting`,
    questions.length && count(questions.length, "question"),
    halts.length && `${halts.length} paused`,
    results.length && count(results.length, "result") + (proven ? `, ${proven} proven` : ""),
    running && `${count(running, "job")} running`,
    queued && `${queued} queued`,
    busy && `${count(busy, "session")} working`,
  );
  write(find("#tally"), tally);
  drawTab(due ? `(${due}) ` : "", due ? "waiting" : running || busy ? "busy" : "idle");
}

function drawTrouble({ view, trouble, heardAt }) {
  const ago = duration(Date.now() - heardAt);
  const heard = view && `Last heard at ${new Date(heardAt).toLocaleTimeString()}, ${ago} ago.`;
  write(find("h1"), trouble.headline);
  write(find("#trouble"), trouble.advice);
  write(find("#heard"), heard);
  drawTab("(offline) ", "idle");
}

/** By a loop's id. */
const loopRows = new Map();
const sessionRows = [];
const linkedId = () => location.hash.match(LINK_TO_LOOP)?.[1];
let followedId = null;

function drawSections(view, agenda, now) {
  const { dialogs, questions, halts, results, queue, sessions, loops, work } = agenda;
  const folders = [...new Set([...dialogs, ...sessions, ...work].map((it) => it.cwd))];
  const scene = { ...view, work, folders, now };
  for (const id of loopRows.keys()) if (!work.some((it) => it.id === id)) loopRows.delete(id);
  let sessionCount = 0;
  const rowOf = (it) => {
    if (!it.id) {
      const row = (sessionRows[sessionCount++] ??= make("li"));
      drawSession(row, it, scene);
      return row;
    }
    if (!loopRows.has(it.id)) loopRows.set(it.id, new LoopRow(it.id));
    loopRows.get(it.id).draw(it, scene);
    return loopRows.get(it.id).element;
  };
  for (const [name, all] of Object.entries({ waiting: [...dialogs, ...questions, ...halts], results, queue, sessions, loops })) {
    const [list, rows] = [find(`#${name} ol`), all.map(rowOf)];
    for (const row of [...list.children]) if (!rows.includes(row)) row.remove();
    rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
    find(`#${name}`).hidden = !rows.length;
  }
}

function drawNotices({ waits_for: cause, detail, unreadable }) {
  const [id, wait] = [linkedId(), cause && withCommands(`The queue waits ${detail}.`)];
  // Waiting for its hours is a queue's ordinary day, and no news.
  write(find("#wait"), cause === "hours" && wait);
  const notices = [
    cause !== "hours" && wait && make("p", wait),
    unreadable > 0 && make("p", `${count(unreadable, "record")} of the queue could not be read. `, command("claude-hooks job"), " says why."),
    id && !loopRows.has(id) && make("p", "The loop in your link is not among today's. ", command(`claude-hooks loop report ${id}`), " shows it, if it is still stored."),
  ];
  update(find("#notices"), notices);
}

function followLink() {
  const row = followedId !== linkedId() && loopRows.get(linkedId());
  if (!row) return;
  followedId = linkedId();
  row.setOpen(true);
  row.element.scrollIntoView();
}

function draw(link) {
  const { view, trouble } = link;
  const agenda = view && agendaOf(view);
  document.body.classList.toggle("stale", Boolean(trouble));
  find("#offline").hidden = !trouble;
  find("#token").hidden = !trouble?.needsToken;
  find("#empty").hidden = Boolean(trouble) || !view || view.sessions.length + agenda.work.length > 0;
  if (trouble) drawTrouble(link);
  else if (view) drawSummary(agenda);
  if (!view) return;
  // Clocks that ran on would make a stale view look live.
  drawSections(view, agenda, (trouble ? link.heardAt : Date.now()) + link.skew);
  drawNotices(view.queue);
  followLink();
  if (!trouble && !document.hidden) refreshReports([...loopRows.values()]);
}

const link = new Link(draw);
addEventListener("click", copyCommand);
addEventListener("hashchange", () => {
  followedId = null;
  draw(link);
});
offerTokenForm(() => link.connect());
await useTokenInAddress();
link.start();
