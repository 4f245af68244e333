// The video plays from the user's own disk. The server gets it only to describe or check it.

const [player, standIn, picker, verdict] = ["player", "stand-in", "file", "verdict"].map(byId);
let file, shots = [], current = -1;
let origin = 0; // The player keeps a file's own timestamps, but captions count from its start.
let captioning = new AbortController(), checking = new AbortController();

// Not fetch, which cannot tell how much it has sent.
function ask(fields, signal) {
  const [body, request, bar] = [new FormData(), new XMLHttpRequest(), byId("sent")];
  for (const field of Object.entries({ video: file, ...fields })) body.append(...field);
  request.open("POST", "cards");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) =>
    Object.assign(bar, { value: loaded / total, hidden: loaded === total });
  request.onloadend = () => (bar.hidden = true);
  signal.onabort = () => request.abort();
  return new Promise((resolve, reject) => {
    request.onload = () => {
      const answer = request.response ?? { error: request.statusText };
      answer.error === undefined ? resolve(answer) : reject(new Error(answer.error));
    };
    request.onerror = request.onabort = () =>
      reject(new Error("The server cannot be reached, or the file cannot be read."));
    request.send(body);
  });
}

function tell(place, text, isFault) {
  const message = element("span", { className: isFault ? "fault" : "" }, isFault ? `⚠ ${text}` : text);
  place.replaceChildren(message);
}

function pointAt(node, property, blob) {
  URL.revokeObjectURL(node[property]);
  node[property] = URL.createObjectURL(blob);
}

async function describe(chosen) {
  if (!chosen) return;
  captioning.abort();
  checking.abort();
  const { signal } = (captioning = new AbortController());
  [file, shots, current] = [chosen, [], -1];
  player.pause();
  hideEvidence();
  verdict.replaceChildren();
  byId("result").hidden = true;
  try {
    const limit = Number(picker.dataset.megabytes);
    if (file.size > limit * 1e6) throw new Error(`${file.name}: is over the limit of ${limit} MB`);
    tell(byId("status"), `Describing ${file.name}…`);
    present(await ask({}, signal));
  } catch (error) {
    if (!signal.aborted) tell(byId("status"), error.message, true);
  }
}

function present({ cards, subtitles }) {
  shots = cards.filter((card) => card.start !== null);
  const count = shots.length === 1 ? "1 caption" : `${shots.length} captions`;
  tell(byId("status"), `${file.name}: ${count}`);
  byId("timeline").replaceChildren(...shots.map(drawSegment));
  byId("shots").replaceChildren(...cards.map(drawShot));
  byId("scope").hidden = shots.length === 1;
  for (const [format, text] of Object.entries(subtitles)) {
    pointAt(byId(format), "href", new Blob([text], { type: "text/plain" }));
    byId(format).download = `${file.name.replace(/\.[^.]*$/, "")}.${format}`;
  }
  player.replaceChildren();
  setPlayable(true);
  pointAt(player, "src", file);
  byId("result").hidden = false;
  follow(shots[0].start);
}

function begin() {
  origin = player.currentTime;
  const track = element("track", { default: true, kind: "subtitles", label: "What happens" });
  track.onload = () => {
    for (const cue of [...track.track.cues]) {
      Object.assign(cue, { endTime: cue.endTime + origin, startTime: cue.startTime + origin });
    }
  };
  player.replaceChildren(track);
  track.src = byId("vtt").href;
  track.track.mode = "showing";
  if (player.hidden || isBusy()) return;
  if (!matchMedia("(prefers-reduced-motion)").matches) player.play().catch(() => {});
}

// Playing on would replace or scroll away what has the keyboard, or change "this shot" mid-sentence.
const isBusy = () => document.querySelector("#claim:focus, :is(#now, #shots) :focus-visible");
const percent = (time) => `${(100 * Math.min(time / shots.at(-1).end, 1)).toFixed(3)}%`;
// A little way in, because a frame that straddles the cut belongs to the shot before.
const goTo = (shot) => seek(Math.min(shot.start + 0.05, (shot.start + shot.end) / 2));

function drawSegment(shot) {
  const text = wording(shot.sayings[0]);
  const ariaLabel = `${span(shot)}: ${text}`;
  // The list has the same buttons, so the keyboard need not pass through them twice.
  const segment = element("button", { ariaLabel, title: text, tabIndex: -1 }, text);
  segment.onclick = () => goTo(shot);
  Object.assign(segment.style, { left: percent(shot.start), width: percent(shot.end - shot.start) });
  return segment;
}

function drawShot(card) {
  const when = element("button", { className: "when", onclick: () => goTo(card) }, span(card));
  const saying = drawSaying(card.sayings[0], card.stills, { seek: inspect });
  return element("li", {}, card.start !== null && when, saying);
}

function seek(time, still) {
  player.currentTime = origin + time;
  follow(time, still);
}

function inspect(time, still) {
  player.pause();
  hideEvidence();
  seek(time, still);
  (player.hidden ? standIn : player).scrollIntoView({ block: "nearest" });
}

function follow(time, still) {
  if (!shots.length) return;
  const at = Math.max(0, shots.findLastIndex((shot) => shot.start <= time));
  byId("playhead").style.left = percent(time);
  if (player.hidden) standIn.firstElementChild.src = (still ?? nearestStill(shots[at].stills, time))?.url ?? "";
  if (at === current) return;
  current = at;
  byId("now").replaceChildren(drawStrip(shots[at].stills, inspect));
  for (const list of [byId("timeline"), byId("shots")]) {
    [...list.children].forEach((item, place) => (item.ariaCurrent = place === at));
  }
  if (!player.paused) byId("shots").scrollTop = byId("shots").children[at].offsetTop;
}

function setPlayable(playable) {
  player.hidden = !playable;
  standIn.hidden = playable;
  if (playable) return;
  player.pause();
  follow(shots[current]?.start);
}

async function check(event) {
  event.preventDefault();
  checking.abort();
  const { signal } = (checking = new AbortController());
  const { start, end } = shots[current];
  const part = shots.length > 1 && byId("scope").value === "shot" ? { start, end } : {};
  tell(verdict, "Checking…");
  try {
    const [card] = (await ask({ caption: byId("claim").value, ...part }, signal)).cards;
    const options = { system: span(card), seek: inspect };
    verdict.replaceChildren(drawSaying(card.sayings[0], card.stills, options));
  } catch (error) {
    if (!signal.aborted) tell(verdict, error.message, true);
  }
}

player.ontimeupdate = () => player.hidden || follow(player.currentTime - origin);
player.onloadeddata = begin;
player.onerror = () => setPlayable(false);
player.onloadedmetadata = () => setPlayable(player.videoWidth > 0); // It may play only the sound.
byId("check").onsubmit = check;
byId("result").addEventListener("focusin", () => isBusy() && player.pause());
picker.onchange = () => {
  describe(picker.files[0]);
  picker.value = ""; // So that the same file can be chosen again.
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") describe(event.dataTransfer.files[0]);
};
