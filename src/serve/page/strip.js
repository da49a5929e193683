// A loop's rounds in one strip. Each is as wide as it was long.

/** As many as a phone can tell apart. A longer loop gets several rounds in each cell. */
const MOST_CELLS = 36;

// A review that has `failed` gave no verdict.
const CHECK_SHAPES = { passed: "pass", failed: "fail" };
const REVIEW_SHAPES = { met: "pass", not_met: "fail", unachievable: "fail" };
const verdictShape = (shapes, outcome) => shapes[outcome] ?? "unknown";

function stripCell(rounds) {
  const sum = (field) => rounds.reduce((total, round) => total + round[field], 0);
  const [seconds, waiting] = [sum("seconds"), sum("waiting_seconds")];
  const [first, last] = [rounds[0].round, rounds.at(-1).round];
  const has = (progress) => rounds.some((round) => round.progress === progress);
  const [kind, words] = has(true) ? ["progress", "progress"] : has(false) ? ["still", "no progress"] : ["unfinished", "not ended"];
  const { check, review } = rounds.findLast((round) => round.check ?? round.review) ?? {};

  const [work, wait] = [make(`i.${kind}`), waiting > 0 && make("i.wait")];
  work.style.flexGrow = Math.max(1, seconds - waiting);
  if (wait) wait.style.flexGrow = waiting;
  // The reviewer is asked only once the check has passed.
  const shape = review ? verdictShape(REVIEW_SHAPES, review) : check && verdictShape(CHECK_SHAPES, check);
  const mark = make("span.mark", shape && icon(shape));
  const cell = make("li", mark, make("span.time", work, wait), make("small", String(first)));
  cell.style.flexGrow = Math.max(1, seconds);
  cell.title = cell.ariaLabel = joined(
    first === last ? `Round ${first}` : `Rounds ${first} to ${last}`,
    duration(seconds * 1000),
    words,
    waiting && `waited ${duration(waiting * 1000)}`,
    check && `check ${spaced(check)}`,
    review && `review ${spaced(review)}`,
  );
  return cell;
}

function strip(rounds) {
  const size = Math.ceil(rounds.length / MOST_CELLS);
  const cells = make("ol.strip");
  cells.ariaLabel = "Rounds";
  for (let at = 0; at < rounds.length; at += size) cells.append(stripCell(rounds.slice(at, at + size)));
  const keys = [
    [make("i.progress"), "progress"],
    [make("i.still"), "no progress"],
    [make("i.unfinished"), "not ended"],
    [make("i.wait"), "waiting"],
    [icon("pass"), "passed"],
    [icon("fail"), "failed"],
    [icon("unknown"), "no verdict"],
  ];
  const used = keys.filter(([sample]) => find(`.${[...sample.classList].at(-1)}`, cells));
  const grouping = size > 1 && make("li", `${size} rounds in each cell`);
  return make("figure", cells, make("ul.legend", used.map((key) => make("li", key)), grouping));
}
