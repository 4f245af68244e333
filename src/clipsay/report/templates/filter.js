// Finds whole words, whatever their case and accents, and marks them.

// Letters whose accent is no separate mark, and the apostrophe that phones type.
const PLAIN = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ", "’": "'" };
const ACCENTED = new RegExp(`[\\u0300-\\u036f${Object.keys(PLAIN).join("")}]`, "g");
// In these scripts, nothing shows where a word ends.
const UNSPACED = "[\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmr}\\p{sc=Mymr}]";
const LETTER = `(?:(?!${UNSPACED})[\\p{L}\\p{M}\\p{N}])`;
const WORD_EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

const folded = (text) => text.toLowerCase().normalize("NFD").replace(ACCENTED, (letter) => PLAIN[letter] ?? "");

// A pattern for each word that was typed. A star stands for any letters.
function patternsOf(query) {
  const escaped = (text) => text.replace(/[\\^$.+?()[\]{}|/]/g, "\\$&");
  const words = folded(query).split(/\s+/).filter((word) => /[^*]/.test(word));
  return words.map((word) => new RegExp(WORD_EDGE + escaped(word).replace(/\*+/g, `${LETTER}*`) + WORD_EDGE, "gu"));
}

// A match may span several text nodes, as "man's" does when "man" has a box.
function markMatches(root, patterns) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const letters = [];
  let text = "";
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.matches(".unseen")) continue;
    for (const { 0: letter, index } of node.data.matchAll(/.\p{M}*/gsu)) {
      letters.push({ node, start: index, end: index + letter.length, at: text.length });
      text += folded(letter);
    }
  }
  const matched = new Uint8Array(text.length);
  for (const { 0: match, index } of patterns.flatMap((pattern) => [...text.matchAll(pattern)])) {
    matched.fill(1, index, index + match.length);
  }
  const runs = [];
  for (const letter of letters.filter(({ at }) => matched[at])) {
    const last = runs.at(-1);
    last?.node === letter.node && last.end === letter.start ? (last.end = letter.end) : runs.push(letter);
  }
  for (const { node, start, end } of runs.reverse()) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    range.surroundContents(element("mark"));
  }
}
