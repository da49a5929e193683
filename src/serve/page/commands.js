// The page changes nothing. It gives the command, to be copied with one tap.

const COPIED_MS = 1500;

function command(text) {
  // Whole words, or a line would break at a name's hyphen.
  const words = separated(text.split(" ").map((word) => make("span", word)), " ");
  const button = make("button.command", make("code", words), icon("copy"));
  button.title = "Copy";
  return button;
}

/** For our own words only, which put a command in backticks. On a phone, a stop after one would have a line to itself. */
const withCommands = (words) => words.split(/`[.,]?/).map((part, index) => (index % 2 ? command(part) : part));

/** Browsers keep `navigator.clipboard` from a plain http:// address, which is what a phone has. */
function copyCommand({ target }) {
  const button = target.closest(".command");
  if (!button) return;
  getSelection().selectAllChildren(find("code", button));
  // Left selected, it can still be copied by hand.
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  const toast = document.body.appendChild(make("output.toast", "Copied"));
  setTimeout(() => toast.remove(), COPIED_MS);
}
