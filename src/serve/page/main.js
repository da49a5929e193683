// The headline, the tab, and the start.

const TAB_ICONS = {
  waiting: '<path d="M8 0l8 8-8 8-8-8z" fill="#f08c00"/>',
  busy: '<circle cx="8" cy="8" r="6.5" fill="#1fa67d"/>',
  idle: '<circle cx="8" cy="8" r="5.5" fill="none" stroke="#888" stroke-width="2"/>',
};

function drawTab(prefix, state) {
  document.title = `${prefix}Claude Code sessions`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${TAB_ICONS[state]}</svg>`;
  const href = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  if (find("link[rel=icon]").href !== href) find("link[rel=icon]").href = href;
}

function drawSummary(sessions) {
  const inState = (state) => sessions.filter((session) => session.state === state).length;
  for (const state of ["waiting", "busy", "idle"]) {
    write(find(`#tally .${state} b`), String(inState(state)));
  }
  const waiting = inState("waiting");
  let headline = sessions.length ? "Nothing is waiting for you" : "No sessions";
  if (waiting) headline = waiting === 1 ? "1 session needs you" : `${waiting} sessions need you`;
  write(find("h1"), headline);
  drawTab(waiting ? `(${waiting}) ` : "", sessions[0]?.state ?? "idle");
}

function drawTrouble({ view, trouble, heardAt }) {
  const ago = duration(Date.now() - heardAt);
  const heard = view && `Last heard at ${new Date(heardAt).toLocaleTimeString()}, ${ago} ago.`;
  write(find("h1"), trouble.headline);
  write(find("#trouble"), trouble.advice);
  write(find("#heard"), heard);
  drawTab("(offline) ", "idle");
}

function draw(link) {
  const { view, trouble } = link;
  document.body.classList.toggle("stale", Boolean(trouble));
  find("#offline").hidden = !trouble;
  find("#token").hidden = !trouble?.needsToken;
  find("#tally").hidden = !view;
  find("#empty").hidden = Boolean(trouble) || view?.sessions.length !== 0;
  if (trouble) drawTrouble(link);
  else if (view) drawSummary(view.sessions);
  if (!view) return;
  // Clocks that ran on would make a stale view look live.
  const now = (trouble ? link.heardAt : Date.now()) + link.skew;
  drawSessions(view.sessions, now);
  drawLoops(view.loops, now);
}

const link = new Link(draw);
addEventListener("hashchange", openLinkedLoop);
offerTokenForm(() => link.connect());
await useTokenInAddress();
link.start();
