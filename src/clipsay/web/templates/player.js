// One video with its timeline and its captions. It plays from the user's own disk.

const [player, standIn, timeline, shotList] = ["player", "stand-in", "timeline", "shots"].map(byId);
const subtitles = player.addTextTrack("subtitles", "What happens");
subtitles.mode = "showing";
const cues = []; // One for each card.

let shots = []; // The cards on show.
let duration = 0, position = 0, current = -1;
// Where the captions' zero lies on the player's clock, which may keep a file's own timestamps.
let origin = null;
let measuring;

// `start` is the time of the video's first frame, by the captions' clock.
function loadVideo(file, start) {
  showShots([], 0); // First, or Chromium goes on drawing the old video's subtitle over the new one.
  player.cancelVideoFrameCallback(measuring ?? 0);
  URL.revokeObjectURL(player.src);
  [origin, position] = [null, start];
  setPlayable(Boolean(file), "Drop this video again to play it. Its frames stand in.");
  if (!file) {
    player.removeAttribute("src");
    return player.load();
  }
  player.src = URL.createObjectURL(file);
  // Only the first frame's own stamp is reliable: `currentTime` starts at 0 in some containers.
  measuring = player.requestVideoFrameCallback((_, { mediaTime }) => {
    // Firefox misplaces the frames of some MP4 files that start late, and never shows them.
    if (mediaTime > player.duration) return setPlayable(false);
    origin = Math.max(0, mediaTime - start);
    shots.forEach(timeCue);
    seek(position);
    const isUntouched = position === start && !isBusy();
    if (isUntouched && !matchMedia("(prefers-reduced-motion)").matches) player.play().catch(() => {});
  });
}

function showShots(cards, seconds) {
  [shots, current] = [[], -1];
  hideEvidence();
  for (const cue of cues.splice(0)) subtitles.removeCue(cue);
  for (const list of [timeline, shotList, byId("now")]) list.replaceChildren();
  shotList.scrollTop = 0;
  standIn.firstElementChild.removeAttribute("src");
  cards.forEach((card, at) => drawShot(card, at, seconds));
  follow(position);
}

// Adds a card, or replaces the last one, whose caption has come to span another shot.
function putShot(card, at, seconds) {
  drawShot(card, at, seconds);
  if (at === current) current = -1;
  follow(position);
}

function drawShot(card, at, seconds) {
  [shots[at], duration] = [card, seconds];
  for (const [list, item] of [[timeline, drawSegment(card)], [shotList, drawEntry(card)]]) {
    list.children[at] ? list.children[at].replaceWith(item) : list.append(item);
  }
  if (!cues[at]) {
    const markup = element("p", {}, wording(card.sayings[0])).innerHTML;
    subtitles.addCue((cues[at] = new VTTCue(0, 0, markup)));
  }
  timeCue(card, at);
}

const timeCue = ({ start, end }, at) => Object.assign(cues[at], { endTime: origin + end, startTime: origin + start });
// Playing on would replace or scroll away what has the keyboard, or change "this shot" mid-sentence.
const isBusy = () => document.querySelector("#check :focus, :is(#now, #shots) :focus-visible");
const percent = (time) => `${(100 * Math.min(time / duration, 1)).toFixed(3)}%`;
const revealPlayer = () => (player.hidden ? standIn : player).scrollIntoView({ block: "nearest" });

function goTo(shot) {
  // A little way in, because a frame that straddles the cut belongs to the shot before.
  seek(Math.min(shot.start + 0.05, (shot.start + shot.end) / 2));
  revealPlayer();
}

function drawSegment(shot) {
  const text = wording(shot.sayings[0]);
  const ariaLabel = `${span(shot)}: ${text}`;
  // The list has the same buttons, so the keyboard need not pass through them twice.
  const segment = element("button", { ariaLabel, title: text, tabIndex: -1 }, element("span", {}, text));
  segment.onclick = () => goTo(shot);
  const still = nearestStill(shot.stills, (shot.start + shot.end) / 2);
  Object.assign(segment.style, {
    left: percent(shot.start),
    width: percent(shot.end - shot.start),
    backgroundImage: still ? `url(${still.url})` : "",
  });
  return segment;
}

function drawEntry(card) {
  const when = element("button", { className: "when", onclick: () => goTo(card) }, span(card));
  return element("li", {}, when, drawSaying(card.sayings[0], card.stills, { seek: inspect }));
}

function seek(time, still) {
  // A player that has no video would remember the time, and start the next one there.
  if (origin !== null && !player.hidden) player.currentTime = origin + time;
  follow(time, still);
}

function inspect(time, still) {
  player.pause();
  hideEvidence();
  seek(time, still);
  revealPlayer();
}

function follow(time, still) {
  position = time;
  if (!shots.length) return;
  const at = Math.max(0, shots.findLastIndex((shot) => shot.start <= time));
  byId("playhead").style.left = percent(time);
  if (player.hidden) standIn.firstElementChild.src = (still ?? nearestStill(shots[at].stills, time))?.url ?? "";
  if (at === current) return;
  for (const list of [timeline, shotList]) {
    list.children[current]?.removeAttribute("aria-current");
    list.children[at].ariaCurrent = true;
  }
  current = at;
  byId("now").replaceChildren(drawStrip(shots[at].stills, inspect));
  byId("scope").options[1].text = `This shot, ${span(shots[at])}`;
  scrollWithin(shotList, shotList.children[at]);
}

// Unlike scrollIntoView, it leaves the page itself where it is.
function scrollWithin(list, { offsetTop, offsetHeight }) {
  const isInView = offsetTop >= list.scrollTop && offsetTop + offsetHeight <= list.scrollTop + list.clientHeight;
  if (!isInView) list.scrollTop = offsetTop;
}

function setPlayable(playable, cause = "This browser cannot play the video, so its frames stand in.") {
  player.hidden = !playable;
  standIn.hidden = playable;
  standIn.lastElementChild.textContent = cause;
  if (playable) return;
  player.pause();
  follow(position);
}

player.ontimeupdate = () => {
  if (origin !== null && !player.hidden) follow(player.currentTime - origin);
};
// A check's answer takes its room from the list.
new ResizeObserver(() => current >= 0 && scrollWithin(shotList, shotList.children[current])).observe(shotList);
player.onerror = () => setPlayable(false);
player.onloadedmetadata = () => setPlayable(player.videoWidth > 0); // It may play only the sound.
addEventListener("focusin", () => isBusy() && player.pause());
addEventListener("hashchange", () => player.pause());
