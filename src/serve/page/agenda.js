// What goes where. Each thing that needs the user is in one row, and is counted once.

const WAITS_OF_A_LOOP = ["loop", "question", "api_error"];
const hasWaitedLonger = (a, b) => Date.parse(a.updated_at) - Date.parse(b.updated_at);

function agendaOf({ sessions, loops, jobs, queue: { waits_for: waitsFor, unreadable } }) {
  const byId = new Map(loops.map((loop) => [loop.id, loop]));
  const asRow = (job) => {
    const { round, plan, started_at } = byId.get(job.id) ?? {};
    return { round, plan, started_at, ...job, cwd: job.repository, isJob: true };
  };
  const isJob = (loop) => jobs.some((job) => job.id === loop?.id);
  const work = [...jobs.map(asRow), ...loops.filter((loop) => !isJob(loop))];

  // A session that only waits for its loop, or runs a job, has that row to speak for it.
  const isSpokenFor = (session) =>
    session.state === "waiting"
      ? byId.get(loopOf(session)?.id)?.needs_user && WAITS_OF_A_LOOP.includes(session.detail) && !session.asking?.tool
      : isJob(loopOf(session));
  const ownRows = sessions.filter((session) => !isSpokenFor(session));
  const due = work.filter((it) => it.needs_user).sort(hasWaitedLonger);
  const paused = due.filter((it) => it.state === "paused");
  const queue = work.filter((it) => it.isJob && !it.needs_user);
  queue.forEach((job, index) => (job.ahead = queue[index - 1]?.name));
  return {
    dialogs: ownRows.filter((session) => session.state === "waiting"),
    questions: paused.filter((it) => it.reason === "blocked"),
    halts: paused.filter((it) => it.reason !== "blocked"),
    results: due.filter((it) => it.state === "ended"),
    // These have a notice, and no row. A hold by the account has the row of the job that met it.
    faults: (waitsFor === "worker") + (unreadable > 0),
    queue,
    sessions: ownRows.filter((session) => session.state !== "waiting"),
    loops: work.filter((it) => !it.isJob && !it.needs_user),
    work,
  };
}
