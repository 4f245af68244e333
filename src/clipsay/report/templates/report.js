// Filters and sorts all the cards, and draws only a page of them at a time.

const PAGE = 50;
const { systems, referenced, cards } = JSON.parse(byId("data").textContent);
const [list, more, filter, order] = ["cards", "more", "filter", "order"].map(byId);

// Each gives a card's rank, least first. A card that has none comes last.
const RANKS = {
  file: () => 0,
  support: ({ sayings }) => Math.min(...sayings.flatMap(supportsOf)),
  hallucinated: ({ sayings }) =>
    sayings.some((saying) => saying.compared)
      ? -sayings.flatMap((saying) => saying.pieces).filter((piece) => piece.hallucinated).length
      : Infinity,
};

for (const card of cards) {
  const said = card.sayings.flatMap((saying) => [wording(saying), saying.note ?? ""]);
  card.text = folded([card.name, ...said].join("\n"));
}
let chosen = cards, patterns = [];

// The caption's own, or else its words'.
function supportsOf({ support, pieces }) {
  return support === null ? pieces.flatMap((piece) => piece.support ?? []) : [support];
}

// Or a caption that nothing has looked at would pass for one with nothing wrong.
function caveatOf(saying) {
  if (!saying.pieces.length) return !saying.note && "No caption";
  if (!systems.length) return false; // Hits and tags.
  const unseen = [!supportsOf(saying).length && "the video", referenced && !saying.compared && "the references"];
  return unseen.some(Boolean) && `Words not checked against ${unseen.filter(Boolean).join(" or ")}`;
}

function drawCard(card) {
  const sayings = card.sayings.map((saying) => {
    const system = systems.length > 1 && systems[saying.system];
    return drawSaying(saying, card.stills, { system, caveat: caveatOf(saying) });
  });
  const absent = systems.filter((_, at) => !card.sayings.some((saying) => saying.system === at));
  const remark = card.remark ?? (absent.length && `Not in ${absent.join(", ")}`);
  const timed = card.start !== null || card.end !== null;
  const drawn = element(
    "article",
    { className: "panel", tabIndex: -1 },
    element("h3", {}, element("bdi", {}, card.name), timed && element("small", {}, ` ${span(card)}`)),
    drawStrip(card.stills),
    sayings.length && element("div", { className: "sayings" }, ...sayings),
    remark && element("p", { className: "remark faint" }, remark),
    card.references.length &&
      element(
        "details",
        {},
        element("summary", {}, `References (${card.references.length})`),
        element("ul", {}, ...card.references.map((text) => element("li", {}, text))),
      ),
  );
  if (patterns.length) for (const text of drawn.querySelectorAll("bdi, .caption, .fault")) markMatches(text, patterns);
  return drawn;
}

function drawMore() {
  const drawn = chosen.slice(list.children.length, list.children.length + PAGE).map(drawCard);
  list.append(...drawn);
  more.hidden = list.children.length === chosen.length;
  const [shown, matching, all] = [list.children, chosen, cards].map((x) => x.length.toLocaleString());
  const among = chosen.length < cards.length ? ` that match, among ${all}` : "";
  byId("count").textContent = `Showing ${shown} of ${matching}${among}`;
  return drawn[0];
}

function choose() {
  patterns = patternsOf(filter.value);
  chosen = cards.filter((card) => patterns.every((pattern) => card.text.search(pattern) >= 0));
  const ranks = new Map(chosen.map((card) => [card, RANKS[order.value](card)]));
  chosen.sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
  hideEvidence();
  list.replaceChildren();
  drawMore();
}

// A browser would refill the controls after Back without telling the list, so the page does it.
filter.oninput = order.onchange = () => {
  choose();
  history.replaceState({ filter: filter.value, order: order.value }, "");
};
more.onclick = () => drawMore().focus();
filter.value = history.state?.filter ?? "";
for (const option of order.options) option.selected = option.value === history.state?.order;
choose();
