// The dropped videos: captions them one at a time, checks captions, and offers the results.

const [picker, length, verdict, videoList] = ["file", "length", "verdict", "videos"].map(byId);
const MEGABYTES = Number(picker.dataset.megabytes);
const VIDEO_NAME = new RegExp(picker.dataset.suffix, "i");

// A video has a job for each length that was asked of it. A job's state is "waiting", "running",
// "done", "stopped" (it can continue) or "failed".
let videos = [];
let shown = null;
let dropped = new Set(); // The first of these to get a caption is shown.
let running = null; // { video, job, controller }
let checking = new AbortController();
const entries = new WeakMap(); // Each video's button in the list.

const jobOf = (video) => (video.jobs[length.value] ??= { state: "waiting", cards: [], records: [] });
const withState = (...states) => videos.filter((video) => states.includes(jobOf(video).state));
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const withoutExtension = (name) => name.split("/").at(-1).replace(/(.)\.[^.]*$/, "$1");

function tell(place, text, isFault) {
  place.replaceChildren(element("span", { className: isFault ? "fault" : "faint" }, isFault ? `⚠ ${text}` : text));
}

// Taking files

// Of { file, name }. As in the command, a folder gives only its videos, and nothing hidden.
function add(found) {
  const isLoose = ({ name }) => !name.includes("/");
  const visible = found.filter((each) => isLoose(each) || !each.name.includes("/."));
  const wanted = visible.filter((each) => isLoose(each) || VIDEO_NAME.test(each.name));
  if (location.hash) location.hash = ""; // Out of the API's description.
  byId("notice").replaceChildren();
  if (!wanted.length) return tell(byId("notice"), "That folder holds no videos.", true);
  const others = visible.length - wanted.length;
  if (others) tell(byId("notice"), `Passed over ${counted(others, "other file")} in the folder.`);

  const order = new Intl.Collator(undefined, { numeric: true });
  const known = new Map(videos.map((video) => [video.id, video]));
  dropped = new Set();
  for (const { file, name } of wanted.sort((a, b) => order.compare(a.name, b.name))) {
    const id = JSON.stringify([name, file.size, file.lastModified]);
    if (!known.has(id)) known.set(id, { id, name, jobs: {} });
    const video = Object.assign(known.get(id), { file });
    if (["stopped", "failed"].includes(jobOf(video).state)) jobOf(video).state = "waiting";
    dropped.add(video);
  }
  videos = [...known.values()];
  drawVideos();
  const captioned = [...dropped].find((video) => jobOf(video).cards.length);
  if (captioned) show(captioned, { reload: true });
  // The newest videos go first. The one that they interrupt continues after them.
  else if (wanted.some(({ name }) => VIDEO_NAME.test(name)) && !dropped.has(running?.video)) interrupt();
  captionAll();
}

async function filesUnder(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ name, file: await new Promise((...done) => entry.file(...done)) }];
  const [reader, children] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    children.push(...some);
  }
  return (await Promise.all(children.map(filesUnder))).flat();
}

async function takeDrop({ items }) {
  const each = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : [{ file, name: file.name }];
    });
  try {
    add((await Promise.all(each)).flat());
  } catch (error) {
    tell(byId("notice"), `That folder cannot be read: ${error.message}`, true);
  }
}

// Captioning

async function captionAll() {
  if (running) return;
  for (let waiting; (waiting = withState("waiting")).length; ) {
    const video = waiting.find((each) => dropped.has(each)) ?? (waiting.includes(shown) ? shown : waiting[0]);
    running = { video, job: jobOf(video), controller: new AbortController() };
    await caption(running);
    running = null;
    drawEntryOf(video);
  }
  drawStatus();
}

const interrupt = () => running?.controller.abort();

async function caption({ video, job, controller: { signal } }) {
  const report = (doing, share) => signal.aborted || drawStatus(`${doing} ${video.name}…`, share);
  const end = (state, error) => {
    Object.assign(job, { state, error });
    if (error) tell(byId("notice"), error, true);
  };
  const previous = job.records.at(-1);
  if (previous?.end > video.duration - 0.001) return end("done");
  if (!video.file) return end("failed", `${video.name}: drop it again to caption it`);
  if (video.file.size > MEGABYTES * 1e6) return end("failed", `${video.name}: is over the limit of ${MEGABYTES} MB`);
  end("running");
  drawEntryOf(video);
  report("Uploading", 0);
  try {
    const resumed = previous && { previous: JSON.stringify(previous), key: job.key ?? "" };
    await post("captions", { video: video.file, name: video.name, length: length.value, ...resumed }, {
      signal,
      onBusy: () => report("The server is busy. Waiting to send"),
      onSent: (share) => (share < 1 ? report("Uploading", share) : report("Captioning")),
      onLine: (event) => {
        if (!event.card) return end(event.done ? "done" : "failed", event.error);
        receive(video, job, event);
        report("Captioning", event.card.end / event.duration);
      },
    });
    if (job.state === "running") end("stopped", `${video.name}: the server stopped before its end`);
  } catch (error) {
    if (job.state !== "running") return;
    if (signal.aborted) end("waiting");
    else end(error.status ? "failed" : "stopped", `${video.name}: ${error.message}`);
  }
}

function receive(video, job, event) {
  const at = job.cards.length - event.extends;
  [job.cards[at], job.records[at]] = [event.card, event.record];
  Object.assign(video, { duration: event.duration, recorded: event.recorded, start: job.cards[0].start });
  job.key = event.key;
  if (dropped.has(video) || !shown) show(video, { reload: true });
  else if (video === shown) putShot(event.card, at, video.duration);
  drawEntryOf(video);
}

// Drawing

function show(video, { reload = video !== shown } = {}) {
  const before = shown;
  [shown, dropped] = [video, new Set()];
  checking.abort();
  verdict.replaceChildren();
  byId("viewer").hidden = byId("words").hidden = false;
  byId("name").textContent = video.name;
  if (reload) {
    byId("scope").value = "video";
    loadVideo(video.file, video.start);
  }
  showShots(jobOf(video).cards, video.duration);
  [before, video].forEach(drawEntryOf);
  scrollWithin(videoList, entries.get(video));
}

function drawVideos() {
  videoList.hidden = videos.length < 2;
  videoList.replaceChildren();
  for (const video of videos) {
    entries.set(video, element("button", { onclick: () => choose(video) }));
    videoList.append(element("li", {}, entries.get(video)));
    drawEntryOf(video);
  }
}

// One that has no caption yet is captioned next, and shown then.
function choose(video) {
  byId("notice").replaceChildren();
  if (video.duration) return show(video);
  const { state, error } = jobOf(video);
  if (state === "failed") return tell(byId("notice"), error, true);
  dropped = new Set([video]);
  if (state === "stopped") jobOf(video).state = "waiting";
  captionAll();
}

function drawEntryOf(video) {
  if (!entries.has(video)) return;
  const { state, cards, error } = jobOf(video);
  const unfinished = { waiting: "Waiting…", running: "Captioning…", stopped: "Stopped.", failed: `⚠ ${error}` }[state];
  const summary = unfinished ?? wording(cards[0].sayings[0]) + (cards[1] ? ` (and ${cards.length - 1} more)` : "");
  const about = element("span", { className: state === "failed" ? "fault" : "faint" }, summary);
  entries.get(video).replaceChildren(element("bdi", {}, video.name), about);
  entries.get(video).ariaCurrent = video === shown;
  if (video !== shown) return;
  byId("unfinished").textContent = unfinished ?? "";
  byId("scope").hidden = cards.length < 2;
  byId("check").hidden = byId("subtitles").hidden = !cards.length;
}

// With no `activity`, nothing is running. With no `share`, it is not known how much is done.
function drawStatus(activity, share) {
  const [done, stopped, failed] = ["done", "stopped", "failed"].map((state) => withState(state).length);
  const captions = videos.reduce((sum, video) => sum + jobOf(video).cards.length, 0);
  const several = videos.length > 1;
  const outcome = [
    `${several ? counted(videos.length, "video") : videos[0]?.name}: ${counted(captions, "caption")}`,
    stopped && (several ? `${stopped} stopped` : "stopped"),
    several && failed && `${failed} failed`,
  ];
  const place = several ? ` (${done + stopped + failed + 1} of ${videos.length})` : "";
  const text = activity ? activity + place : outcome.filter(Boolean).join(", ");
  if (byId("status").textContent !== text) byId("status").textContent = text;
  share === undefined ? byId("progress").removeAttribute("value") : (byId("progress").value = share);
  byId("toolbar").hidden = !videos.length;
  byId("progress").hidden = byId("stop").hidden = !activity;
  byId("continue").hidden = Boolean(activity) || !stopped;
  byId("tables").hidden = !captions;
}

// Checking and downloading

async function check(event) {
  event.preventDefault();
  checking.abort();
  const { signal } = (checking = new AbortController());
  const [{ file, name }, { key }] = [shown, jobOf(shown)];
  const chosen = byId("scope").value === "shot" ? [shots[current]] : shots;
  const fields = { caption: byId("claim").value, start: chosen[0].start, end: chosen.at(-1).end };
  const upload = (error) => {
    if (error && error.status !== 410) throw error;
    if (!file) throw new Error("The server no longer has this video. Drop it again.");
    const onSent = (share) => tell(verdict, share < 1 ? `Uploading again, ${Math.floor(100 * share)}%…` : "Checking…");
    return post("check-upload", { video: file, name, ...fields }, { signal, onSent });
  };
  tell(verdict, "Checking…");
  try {
    const card = JSON.parse(await (key ? post("check", { key, ...fields }, { signal }).catch(upload) : upload()));
    verdict.replaceChildren(drawSaying(card.sayings[0], card.stills, { system: span(card), seek: inspect }));
  } catch (error) {
    if (signal.aborted) return;
    tell(verdict, error.message, true);
  }
  verdict.scrollIntoView({ block: "nearest" });
}

// A table also has a row for each video that is not done, so that it cannot pass for complete.
function resultsOf(video) {
  const [{ state, records, error }, { duration, recorded }] = [jobOf(video), video];
  const cause = error ?? `${video.name}: was not captioned${records.length ? " to its end" : ""}`;
  return { duration, recorded, records: state === "done" ? records : [...records, { video: video.name, error: cause }] };
}

async function download(format, results, name) {
  try {
    const href = URL.createObjectURL(await post("download", { format, videos: results }, { responseType: "blob" }));
    element("a", { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    tell(byId("notice"), error.message, true);
  }
}

// Leaving and returning. A tab's storage cannot hold files, and has little room for frames.

function remember() {
  const state = { length: length.value, shown: videos.indexOf(shown), videos };
  for (const withFrames of [true, false]) {
    const kept = (key, value) => {
      if (key === "stills" && !withFrames) return { strip: [], evidence: [] };
      if (key === "state" && ["waiting", "running"].includes(value)) return "stopped";
      return key === "file" ? undefined : value;
    };
    try {
      return sessionStorage.setItem("clipsay", JSON.stringify(state, kept));
    } catch {}
  }
}

function recall() {
  const state = JSON.parse(sessionStorage.getItem("clipsay"));
  if (!state?.videos.length) return;
  [videos, length.value] = [state.videos, state.length];
  drawVideos();
  drawStatus();
  if (state.shown >= 0) show(videos[state.shown]);
}

function clear() {
  interrupt();
  checking.abort();
  [videos, shown] = [[], null];
  loadVideo(null, 0);
  byId("viewer").hidden = byId("words").hidden = true;
  byId("notice").replaceChildren();
  drawVideos();
  drawStatus();
}

function setStates(from, state) {
  for (const video of withState(...from)) jobOf(video).state = state;
  drawVideos();
}

byId("stop").onclick = () => {
  setStates(["waiting", "running"], "stopped");
  interrupt();
};
byId("continue").onclick = () => {
  byId("notice").replaceChildren();
  setStates(["stopped"], "waiting");
  captionAll();
};
byId("clear").onclick = clear;
length.onchange = () => {
  byId("notice").replaceChildren();
  interrupt();
  drawVideos();
  if (shown) show(shown);
  captionAll();
};
byId("tables").onclick = ({ target: { value } }) => value && download(value, videos.map(resultsOf), "captions");
byId("subtitles").onclick = ({ target: { value } }) =>
  value && download(value, [{ records: jobOf(shown).records }], withoutExtension(shown.name));
byId("check").onsubmit = check;
byId("claim").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("check").requestSubmit();
};
picker.onchange = byId("folder").onchange = ({ target }) => {
  if (target.files.length) add([...target.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
  target.value = ""; // So that the same files can be chosen again.
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") takeDrop(event.dataTransfer);
};
addEventListener("pagehide", remember);
recall();
