// Filters and sorts all the cards, and draws only a page of them at a time.

const PAGE = 50;
const { systems, cards } = JSON.parse(byId("data").textContent);
const [list, more, filter, order] = ["cards", "more", "filter", "order"].map(byId);
const folded = (text) => text.normalize("NFC").toLowerCase();

// Each gives a card's rank, least first. A card that has none comes last.
const RANKS = {
  file: () => 0,
  support: (card) => Math.min(...card.sayings.map((saying) => saying.support ?? Infinity)),
  hallucinated: (card) =>
    -card.sayings.flatMap((saying) => saying.pieces).filter((piece) => piece.hallucinated).length,
};

for (const card of cards) {
  const said = card.sayings.flatMap((saying) => [wording(saying), saying.note ?? ""]);
  card.text = folded([card.name, ...said].join("\n"));
}
let chosen = cards;

function drawCard(card) {
  const sayings = card.sayings.map((saying) =>
    drawSaying(saying, card.stills, { system: systems.length > 1 && systems[saying.system] }),
  );
  const timed = card.start !== null || card.end !== null;
  return element(
    "article",
    { className: "panel", tabIndex: -1 },
    element("h3", {}, element("bdi", {}, card.name), timed && element("small", {}, ` ${span(card)}`)),
    drawStrip(card.stills),
    element("div", { className: "sayings" }, ...sayings),
    card.references.length &&
      element(
        "details",
        {},
        element("summary", {}, `References (${card.references.length})`),
        element("ul", {}, ...card.references.map((text) => element("li", {}, text))),
      ),
  );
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
  const terms = folded(filter.value).split(/\s+/);
  chosen = cards.filter((card) => terms.every((term) => card.text.includes(term)));
  const ranks = new Map(chosen.map((card) => [card, RANKS[order.value](card)]));
  chosen.sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
  hideEvidence();
  list.replaceChildren();
  drawMore();
}

filter.oninput = order.onchange = choose;
more.onclick = () => drawMore().focus();
choose();
