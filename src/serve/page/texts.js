// Users' text. Each has its own direction, and none can turn our words around.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

/** Most words decide. `dir="auto"` asks only the first, which may be a product's Latin name. */
function directed(selector, text) {
  const words = text.match(/[\p{L}\p{M}]+/gu) ?? [];
  const fromRight = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  const element = make(selector, text);
  element.dir = fromRight && fromRight * 2 >= words.length ? "rtl" : "ltr";
  return element;
}

const isolated = (text) => text && directed("bdi", text);
const prose = (text) => text && make("div.prose", text.split("\n").map((line) => directed("div", line)));
/** The status has each question on one line, with its line breaks marked. */
const withLineBreaks = (line) => line.replaceAll(" ↵ ", "\n");

const separated = (parts, separator) => parts.filter(Boolean).flatMap((part, index) => (index ? [separator, part] : [part]));
/** As `joined`, for elements. */
const dotted = (...parts) => separated(parts, " · ");
const path = (text) => make("bdi.path", text.startsWith("/") && "/", separated(text.split("/").map(isolated), "/"));

/** As much of its path's end as tells it from the other `folders`. */
function folderName(folder, folders) {
  const parts = folder.split("/");
  const ends = parts.map((_, index) => parts.slice(-1 - index).join("/"));
  const isShared = (end) => folders.some((other) => other !== folder && other.endsWith(`/${end}`));
  return path(ends.find((end) => end && !isShared(end)) ?? folder);
}
