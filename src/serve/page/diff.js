// A loop's diff, file by file.

/** A longer diff starts with its files folded. */
const MOST_UNFOLDED_LINES = 400;
const LINE_KINDS = { "+": "ins", "-": "del", "@": "span.hunk" };

function diffOfFile(text, isOpen) {
  const [names, ...lines] = text.trimEnd().split("\n");
  // Git names the file twice.
  const name = names.slice(0, names.length / 2);
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  // The rest of its header says that a file is new, gone, executable or a link.
  const shown = lines.filter((line, at) => !line.startsWith("index ") && !(at < firstHunk && /^[-+]/.test(line)));
  const rows = shown.map((line) => make(LINE_KINDS[line[0]] ?? "span", line));
  const file = make("details", make("summary", make("code", path(name))), make("pre", rows));
  file.open = isOpen;
  return file;
}

function diffParts({ patch, is_cut: isCut }) {
  const isOpen = patch.split("\n").length <= MOST_UNFOLDED_LINES;
  const files = patch.split(/(?:^|\n)diff --git /).slice(1).map((text) => diffOfFile(text, isOpen));
  return [files, isCut && make("p.faint", "The rest of the diff is too long for this page.")];
}
