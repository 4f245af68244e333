// Draws a card's frames and captions. A user's text only ever becomes a text node.

const DOUBTFUL_BELOW = {{ doubtful_below }};
const ONE_FRAME = 0.05; // Seconds. A still that is further from a word's time is not its evidence.
const byId = (id) => document.getElementById(id);
const evidence = byId("evidence");

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const span = ({ start, end }) => `${clock(start ?? 0)} to ${end === null ? "the end" : clock(end)}`;
const wording = (saying) => saying.pieces.map((piece) => piece.text).join("");
const isDoubtful = (support) => support !== null && support < DOUBTFUL_BELOW;
// Rounding must not lift a doubtful figure to the threshold.
const figure = (support) => (isDoubtful(support) ? Math.min(support, DOUBTFUL_BELOW - 0.01) : support).toFixed(2);

function nearestStill(stills, time) {
  const away = (still) => Math.abs(still.time - time);
  const all = [...stills.strip, ...stills.evidence];
  return all.reduce((best, still) => (away(still) < away(best) ? still : best), all[0]);
}

// With `seek`, here and below, what stands for a moment is a button that goes there.
function drawStrip(stills, seek) {
  if (stills.fault) return element("p", { className: "faint" }, `No frames: ${stills.fault}.`);
  if (!stills.strip.length) return "";
  const frames = stills.strip.map(({ time, url }) => {
    const image = element("img", { src: url, alt: `Frame at ${clock(time)}` });
    image.style.aspectRatio = stills.aspect;
    const frame = seek ? element("button", { onclick: () => seek(time) }) : element("div");
    frame.append(image, element("span", { ariaHidden: "true" }, clock(time)));
    frame.dataset.time = time;
    frame.classList.toggle("best", time === stills.best);
    return frame;
  });
  return element("div", { className: "strip" }, ...frames);
}

function drawSaying(saying, stills, { system, seek, caveat } = {}) {
  const words = withPunctuation(saying.pieces.map((piece) => drawPiece(piece, stills, seek)));
  const facts = [
    system,
    saying.support !== null && `Support ${figure(saying.support)}`,
    ...Object.entries(saying.scores).map(([label, score]) => `${label} ${score.toFixed(1)}`),
    caveat,
  ];
  const spans = saying.spans.map(([start, end]) => span({ start, end })).join(", ");
  return element(
    "div",
    { className: "saying" },
    element("p", { className: "faint" }, facts.filter(Boolean).join(" · ")),
    element("p", { className: "caption" }, ...words),
    saying.stills && drawStrip(saying.stills),
    spans && element("p", { className: "faint" }, spans),
    saying.note && element("p", { className: "fault" }, `⚠ ${saying.note}`),
  );
}

// A line may break after a word's box, which would leave its full stop alone on the next one.
function withPunctuation(drawn) {
  const marks = (text) => (typeof text === "string" && text.match(/^\p{P}{1,3}/u)?.[0]) || "";
  return drawn.map((piece, at) =>
    typeof piece === "string"
      ? piece.slice(drawn[at - 1] instanceof Node ? marks(piece).length : 0)
      : element("span", { className: "unbroken" }, piece, marks(drawn[at + 1])),
  );
}

function drawPiece({ text, support, time, hallucinated }, stills, seek) {
  if (support === null && !hallucinated) return text;
  const word = time === null ? element("span") : element("button", { type: "button" });
  word.className = "word";
  word.append(hallucinated ? element("s", {}, text) : text);
  const facts = [
    support !== null && `support ${figure(support)}`,
    isDoubtful(support) && "doubtful",
    hallucinated && "not in the references",
    time !== null && `at ${clock(time)}`,
  ].filter(Boolean);
  if (support !== null) {
    word.classList.add("judged");
    word.classList.toggle("doubtful", isDoubtful(support));
    const room = isDoubtful(support) ? DOUBTFUL_BELOW : 1 - DOUBTFUL_BELOW;
    word.style.setProperty("--strength", Math.abs(support - DOUBTFUL_BELOW) / room);
    word.dataset.figure = figure(support) + (isDoubtful(support) ? " ?" : "");
  }
  if (time === null) {
    word.append(element("span", { className: "unseen" }, ` (${facts.join(", ")})`));
    return word;
  }
  word.ariaLabel = [text, ...facts].join(", ");
  const still = nearestStill(stills, time);
  const show = () => Math.abs(still?.time - time) < ONE_FRAME && showEvidence(word, still, stills.aspect);
  word.onmouseenter = word.onfocus = show;
  word.onmouseleave = word.onblur = hideEvidence;
  word.onclick = seek ? () => seek(time, still) : show;
  return word;
}

function showEvidence(word, still, aspect) {
  hideEvidence();
  const [image, label] = evidence.children;
  image.src = still.url;
  image.style.aspectRatio = aspect;
  label.textContent = word.ariaLabel;
  evidence.hidden = false;
  const { left, width, top, bottom } = word.getBoundingClientRect();
  const { offsetWidth, offsetHeight } = evidence;
  const furthest = document.documentElement.clientWidth - offsetWidth - 8;
  const x = Math.max(8, Math.min(left + (width - offsetWidth) / 2, furthest));
  const fitsBelow = bottom + offsetHeight + 8 < innerHeight;
  evidence.style.left = `${x + scrollX}px`;
  evidence.style.top = `${(fitsBelow ? bottom + 8 : top - offsetHeight - 8) + scrollY}px`;
  word.closest("article")?.querySelector(`[data-time="${still.time}"]`)?.classList.add("shown");
}

function hideEvidence() {
  evidence.hidden = true;
  document.querySelector(".shown")?.classList.remove("shown");
}

addEventListener("keydown", (event) => event.key === "Escape" && hideEvidence());
