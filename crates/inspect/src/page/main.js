// What is chosen, the link that says so, and the keys.

const view = { draw: 0, item: "", mode: 0, channels: "RGB", plane: 0, pixel: null, tab: "State", filter: "" };
const DEFAULTS = { ...view };
let isStale = false, isShowing = false;
/** Resolves once the page shows what is chosen. */
let settled;

function showHeading() {
  const draw = frame.draws[view.draw], region = draw && frame.regions[draw.region];
  const name = draw ? `${draw.dispatch ? "Dispatch" : "Draw"} ${view.draw} · ${draw.summary}` : "End of the frame";
  $("heading").replaceChildren(name, el("span", { className: "dim" }, draw && ` · ${duration(draw.time)}`, region && ` · ${region}`));
  const told = ({ group, name, guest, host }) => el("p", { className: "warn" }, `≠ ${group} ${name}: the guest asks for ${guest}, and the host was told ${host}.`);
  $("alerts").replaceChildren(...draw ? [...troubles(draw.refusals, draw.faults), ...disagreements(draw).map(told)] : []);
}

/** Shows the last choice. Those made meanwhile are passed over, so a held key never queues work. */
async function show() {
  isShowing = true;
  try {
    while (isStale) {
      isStale = false;
      const details = await blobJson(frame.draws[view.draw]?.details ?? frame.rest);
      if (isStale) continue;
      showHeading();
      await showPanel(details);
      await showViewer(details);
      for (const item of viewer.items) if (!isStale && item.layers.length) await showThumbnail(item.thumbnail, item);
    }
  } finally {
    isShowing = false;
  }
}

function go(choice, panelChoice = {}) {
  const isFiltered = choice.filter !== undefined && (choice.filter !== view.filter || !list.rows.length);
  Object.assign(view, choice);
  Object.assign(panels, { lines: MOST_LINES }, panelChoice);
  if (isFiltered) filterList($("filter").value = view.filter);
  const set = Object.entries(view).filter(([key, value]) => key === "draw" || value !== DEFAULTS[key]);
  history.replaceState(null, "", `#${new URLSearchParams(set)}`);
  revealRow();
  showTimeline();
  isStale = true;
  if (!isShowing) settled = show();
}

/** A link may say anything, so each part is held to what exists. */
function followLink() {
  const link = new URLSearchParams(location.hash.slice(1)), { difference, draws } = frame;
  const number = (key, most) => Math.min(Math.max(parseInt(link.get(key)) || 0, 0), most);
  const oneOf = (key, names) => names.includes(link.get(key)) ? link.get(key) : DEFAULTS[key];
  if (difference && !link.size) {
    const [x, y, plane = 0] = difference.pictures?.worst ?? [];
    return go({ ...DEFAULTS, draw: difference.draw ?? draws.length, tab: "Difference", mode: 2, plane, pixel: difference.pictures && [x, y] });
  }
  go({
    draw: number("draw", draws.length), item: link.get("item") ?? "", mode: number("mode", 2), plane: number("plane", Infinity),
    channels: oneOf("channels", Object.keys(CHANNELS)), tab: oneOf("tab", tabNames()), filter: link.get("filter") ?? "",
    pixel: link.get("pixel")?.match(/^(\d+),(\d+)$/)?.slice(1).map(Number) ?? null,
  });
}

const cycle = (names, chosen, step = 1) => names[(names.indexOf(chosen) + step + names.length) % names.length];
const stepDraws = (steps) => go({ draw: listedNeighbour(steps) });
const stepItems = (step) => viewer.item && go({ item: cycle(viewer.items, viewer.item, step).name });

function stepPasses(step) {
  const starts = list.rows.filter(({ kind }) => kind === "pass" || kind === "end").map(({ number }) => number);
  go({ draw: (step > 0 ? starts.find((at) => at > view.draw) : starts.findLast((at) => at < view.draw)) ?? view.draw });
}

function stepTroubles() {
  const troubled = [...frame.draws.keys()].filter((at) => frame.draws[at].refusals.length + frame.draws[at].faults.length + disagreements(frame.draws[at]).length);
  go({ draw: troubled.find((at) => at > view.draw) ?? troubled[0] ?? view.draw });
}

function setRange(range) {
  viewer.range = range;
  go({});
}

function fit() {
  viewer.camera = null;
  placePicture();
}

function widen() {
  document.querySelector("main").classList.toggle("wide");
  placePicture();
}

/** Keys, what they do in words, and the action, which is given the key's place among them. */
const KEYS = [
  [["ArrowUp", "ArrowDown", "k", "j"], "Previous or next draw", (at) => stepDraws(at % 2 ? 1 : -1)],
  [["PageUp", "PageDown"], "25 draws back or on", (at) => stepDraws(at ? 25 : -25)],
  [["Home", "End"], "First draw, or the end of the frame", (at) => stepDraws(at ? Infinity : -Infinity)],
  [["[", "]"], "Previous or next pass", (at) => stepPasses(at ? 1 : -1)],
  [["n"], "Next refusal, fault or disagreement", stepTroubles],
  [["ArrowLeft", "ArrowRight"], "Previous or next target or texture", (at) => stepItems(at ? 1 : -1)],
  [["b"], "Before or after the draw", () => go({ mode: view.mode === 1 ? 0 : 1 })],
  [["d"], "Only what changed", () => go({ mode: view.mode === 2 ? 0 : 2 })],
  [["c"], "Next channel", () => go({ channels: cycle(Object.keys(CHANNELS), view.channels) })],
  [["r"], "Fit black and white to the values", () => setRange(viewer.range ? null : "auto")],
  [["-", "+", "="], "Zoom; the wheel does too, and dragging pans", (at) => zoom(at ? 2 : 0.5)],
  [["f", "0"], "Fit, or one to one", (at) => at ? zoom(1 / camera().scale) : fit()],
  [[..."1234567"], "Choose a tab", (at) => go({ tab: tabNames()[at] ?? view.tab })],
  [["s"], "Assembly, IR or SPIR-V", () => go({ tab: "Shaders" }, view.tab === "Shaders" ? { form: cycle(["Assembly", "IR", "SPIR-V"], panels.form) } : {})],
  [["w"], "Widen the tabs", widen],
  [["/"], "Filter: words that must occur, or with a minus must not", () => $("filter").select()],
  [["Escape"], "Drop the chosen pixel; a click chooses one and shows its history", () => go({ pixel: null })],
  [["?"], "This list. The address bar always holds a link to what is shown", () => $("help").showModal()],
];

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("help").open) return;
  if (event.target.matches("input, select")) {
    if (!["Enter", "Escape"].includes(event.key)) return;
    event.target.blur();
    if (event.target === $("filter") && event.key === "Enter" && !list.rowOf.has(view.draw)) go({ draw: list.draws[0] });
    return;
  }
  const [keys, , act] = KEYS.find(([keys]) => keys.includes(event.key)) ?? [];
  if (!act) return;
  event.preventDefault();
  act(keys.indexOf(event.key));
}

function wire() {
  Object.assign(window, { onkeydown: onKey, onhashchange: followLink, onresize: () => go({}) });
  $("list").onscroll = showRows;
  $("filter").oninput = () => go({ filter: $("filter").value });
  $("timeline").onpointerdown = $("timeline").onpointermove = ({ buttons, offsetX, target }) =>
    buttons && go({ draw: Math.min(Math.floor(Math.max(offsetX, 0) / target.clientWidth * frame.draws.length), frame.draws.length) });
  $("black").onchange = $("white").onchange = () => setRange([$("black"), $("white")].map((input) => Number(input.value) || 0));
  $("auto").onclick = () => setRange(viewer.range ? null : "auto");
  $("plane").onchange = () => go({ plane: $("plane").selectedIndex });
  $("fit").onclick = fit;
  $("actual").onclick = () => zoom(1 / camera().scale);
  $("help-button").onclick = () => $("help").showModal();
  $("help").onclick = () => $("help").close();
  $("help").append(table([], KEYS.map(([keys, what]) => tr([keys.join(" ").replaceAll("Arrow", ""), what])), "tight"));
  watchStage();
}

settled = loadFrame().then(() => {
  const dispatches = frame.draws.filter((draw) => draw.dispatch).length, refused = frame.refusals.reduce((sum, it) => sum + it.count, 0);
  document.title = $("title").textContent = `${plain(frame.title)} · frame ${frame.number}`;
  $("totals").append([
    counted(frame.draws.length - dispatches, "draw"), counted(dispatches, "dispatch", "dispatches"), counted(frame.passes.length, "pass", "passes"),
    `${duration(frame.draws.reduce((sum, draw) => sum + draw.time, 0))} on the GPU`, `${frame.guest} on ${plain(frame.device)}`,
  ].join(" · "));
  const problems = [refused && `${refused} refused`, frame.faults.length && counted(frame.faults.length, "fault"), frame.failures.length && counted(frame.failures.length, "failure")];
  if (problems.some(Boolean)) $("totals").after(el("a", { className: "bad", onclick: () => go({ tab: "Frame" }) }, problems.filter(Boolean).join(", ")));
  wire();
  followLink();
  return settled;
});
