// Figures and codes as people say them.

const joined = (...parts) => parts.filter(Boolean).join(" · ");
const spaced = (code) => code?.replaceAll("_", " ");
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const tokenCount = (tokens) => compact.format(tokens).replace("K", "k");

function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

/** For each reason that a loop halts: its shape, and its words. */
const OUTCOMES = {
  done: ["unproven", "Done"],
  max: ["limit", "Out of rounds"],
  deadline: ["limit", "Out of time"],
  budget: ["limit", "Out of tokens"],
  usage: ["limit", "Out of usage"],
  stalled: ["stalled", "Stalled"],
  blocked: ["question", "Has a question"],
  context_full: ["paused", "Context is full"],
  host_cap: ["paused", "Halted by Claude Code"],
  interrupted: ["paused", "Interrupted"],
  session_ended: ["paused", "Session closed"],
  stale: ["paused", "Went silent"],
  api_error: ["failed", "API error"],
  fault: ["failed", "Fault in claude-hooks"],
  check_failed: ["failed", "Check gave no verdict"],
  review_failed: ["failed", "Review gave no verdict"],
  unachievable: ["failed", "Cannot be done"],
  cancelled: ["dropped", "Cancelled"],
  superseded: ["dropped", "Replaced"],
  cleared: ["dropped", "Cleared"],
};

/** The same for a job that has paused outside its loop. */
const TROUBLES = {
  setup_failed: ["failed", "Its set-up failed"],
  payer_changed: ["paused", "Someone else would pay"],
  restarts: ["failed", "Cut off too often"],
  failed: ["failed", "Could not run"],
};

/** The same for each verdict. Only proven work gets the tick. */
const VERDICTS = {
  proven: ["done", "Proven"],
  passes: ["unproven", "Passes, but not proven"],
  unchanged: ["unproven", "No file changed"],
  reviewed: ["unproven", "Reviewed, but not tested"],
  claimed: ["unproven", "Claimed, but not verified"],
  tests_changed: ["stalled", "Passes only with changed tests"],
};

/** Of a loop or a job. */
function outcomeOf({ state, reason, verdict, retry_at: retryAt }) {
  if (state === "active" || state === "running") return { shape: "running", words: "Running" };
  if (state === "queued") return { shape: "queued", words: "Queued" };
  if (retryAt) return { shape: "queued", words: "Will try again" };
  const [shape, words] = VERDICTS[verdict] ?? OUTCOMES[reason] ?? TROUBLES[reason] ?? ["paused", spaced(reason) ?? "Paused"];
  return { shape, words };
}
