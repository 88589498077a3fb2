// The picture in the middle: a target, a texture or a buffer, with its values and their history.

const CHANNELS = { RGB: [0, 1, 2], R: [0, 0, 0], G: [1, 1, 1], B: [2, 2, 2], A: [3, 3, 3] };
const viewer = { items: [], item: null, layers: [], camera: null, range: null, hover: null, painted: null };

/** A picture of the frame, as a layer: one of the states of an item that can be shown. */
const layer = (name, shown) => ({ name, shown, load: () => contents(shown.picture, shown.version) });

function bindingItem(binding, isOutput) {
  const { name, description, shown, before, note } = binding;
  if (!shown) return { name, description, note, isOutput, layers: [] };
  const picture = frame.pictures[shown.picture], layers = [layer(isOutput ? "After" : "Value", shown)];
  if (before !== null && before !== undefined) layers.push(layer("Before", { ...shown, version: before }));
  const change = !isOutput ? null : before === shown.version ? { count: 0 } : picture.versions[shown.version].change;
  const gap = isOutput && before === null ? "The draws just before this one were not read, so this shows their changes too." : null;
  return { name, description, note: gap, isOutput, layers, change, shape: picture.shape, picture: shown.picture, compared: "Changes" };
}

function differenceItem({ pictures, sides, output }) {
  const side = (at) => ({ name: sides[at][0].toUpperCase() + sides[at].slice(1), shown: pictures.shown[at], load: () => blob(pictures.bytes[at]) });
  return {
    name: "difference", description: output, isOutput: true, layers: [side(1), side(0)], change: pictures.area, shape: pictures.shape,
    picture: pictures.shown[1].picture, distances: pictures.distances, compared: "Difference",
  };
}

/** Where a draw has no pictures, and at the end of a frame that is not presented, the last ones stand in. */
async function standIns() {
  const chosen = frame.draws[view.draw];
  const last = frame.draws.findLastIndex((draw, at) => at < view.draw && draw.changed !== null && (!chosen || draw.pass === chosen.pass));
  if (last < 0 || !chosen && frame.screen) return [];
  const reason = chosen ? " This draw's own pictures were not kept; --draw or --pictures can have them." : "";
  const note = `This is after ${drawName(last)}.${reason}`;
  return (await blobJson(frame.draws[last].details)).outputs.map((it) => ({ ...bindingItem({ ...it, before: null }, false), note }));
}

/** All that can be shown at the chosen draw. */
async function viewerItems({ outputs, inputs }) {
  const { difference, screen, draws } = frame;
  const items = difference?.pictures && (difference.draw ?? draws.length) === view.draw ? [differenceItem(difference)] : [];
  if (view.draw === draws.length && screen) items.push(bindingItem({ name: "frame", description: "as presented", shown: screen }, false));
  const pictured = inputs.filter((input) => input.shown || input.note && !input.name.includes("buffer"));
  const own = outputs.map((it) => bindingItem(it, true)), hasOwn = outputs.some((it) => it.shown) || !outputs.length && view.draw < draws.length;
  const others = hasOwn ? [] : await standIns();
  return [...items, ...others.length ? others : own, ...pictured.map((it) => bindingItem(it, false))];
}

const planeOf = ({ shape }) => Math.min(view.plane, shape.slices * shape.samples - 1);

const isDepthLike = ({ name, layers: [{ shown: { format } }] }) => name === "depth" || format.number === "Float" && format.bits.join() === "32,0,0,0";

/** Depth and integers are stretched over their range unless one is given. */
function rangeOf(item, bytes, given, channels = CHANNELS.RGB) {
  const { shown } = item.layers[0];
  if (Array.isArray(given)) return given;
  const stretches = given === "auto" || isInteger(shown.format) || isDepthLike(item);
  return stretches ? valueRange(shown, item.shape, bytes, planeOf(item), channels) : [0, 1];
}

async function showThumbnail(canvas, item) {
  const [{ shown, load }] = item.layers, { shape } = item, bytes = await load();
  const step = Math.ceil(Math.max(shape.width / 88, shape.height / 54));
  canvas.getContext("2d").putImageData(paint(canvas, shown, shape, bytes, { range: rangeOf(item, bytes), step }), 0, 0);
}

function showStrip() {
  $("strip").replaceChildren(...viewer.items.map((item) => {
    const className = `${item === viewer.item ? "on" : ""} ${item.isOutput ? "" : "input"}`;
    return el("button", { className, title: item.description, onclick: () => go({ item: item.name }) }, item.thumbnail = el("canvas"), item.name);
  }));
  $("strip").querySelector(".on")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

const choices = (names, chosen, choose) => names.map((name) => el("button", { className: name === chosen ? "on" : "", onclick: () => choose(name) }, name));
const modesOf = (item) => [...item.layers.map((it) => it.name), ...item.layers.length > 1 ? [item.compared] : []];
const modeOf = (item) => view.mode < modesOf(item).length ? view.mode : 0;

function showTools(item, range) {
  const modes = modesOf(item), { slices, samples } = item.shape;
  $("modes").replaceChildren(...choices(modes, modes[modeOf(item)], (name) => go({ mode: modes.indexOf(name) })));
  $("channels").replaceChildren(...choices(Object.keys(CHANNELS), view.channels, (channels) => go({ channels })));
  [$("black").value, $("white").value] = range.map(short);
  $("auto").className = viewer.range ? "on" : "";
  $("plane").hidden = slices * samples === 1;
  $("plane").replaceChildren(...Array.from({ length: slices * samples }, (_, plane) => {
    const parts = [slices > 1 && `slice ${Math.floor(plane / samples)}`, samples > 1 && `sample ${plane % samples}`];
    return el("option", { selected: plane === planeOf(item) }, parts.filter(Boolean).join(", "));
  }));
}

/** What marks the pixels that differ between an item's two layers. */
async function marker(item, [first, second]) {
  const { width, height, element_bytes: size } = item.shape, start = planeOf(item) * width * height;
  if (item.distances) {
    const distances = await blob(item.distances);
    return (pixel) => distances[start + pixel] && [255, distances[start + pixel] - 1, 0];
  }
  return (pixel) => {
    for (let at = (start + pixel) * size; at < (start + pixel + 1) * size; at++) if (first[at] !== second[at]) return true;
    return false;
  };
}

async function showPicture() {
  const { item } = viewer, hasPicture = Boolean(item?.layers.length);
  const notice = item ? item.note : "Nothing to show: no target or written buffer is known here.";
  Object.assign($("notice"), { hidden: !notice, textContent: notice });
  $("picture").hidden = !hasPicture;
  $("tools").style.visibility = hasPicture ? "" : "hidden";
  const loaded = [];
  for (const { load } of item?.layers ?? []) loaded.push(await load());
  viewer.layers = loaded;
  if (!hasPicture) return;
  const mode = modeOf(item), channels = CHANNELS[view.channels], range = rangeOf(item, loaded[0], viewer.range, channels);
  const image = paint($("picture"), item.layers[mode % 2].shown, item.shape, loaded[mode % 2], { plane: planeOf(item), range, channels });
  if (mode === 2) markPixels(image, await marker(item, loaded));
  $("picture").getContext("2d").putImageData(image, 0, 0);
  viewer.painted = range;
  showTools(item, range);
}

/** The scale and the offset of the picture. Until it is moved, it fits the stage. */
function camera() {
  const { width, height } = $("picture"), { clientWidth, clientHeight } = $("stage");
  if (viewer.camera?.width === width && viewer.camera.height === height) return viewer.camera;
  const scale = Math.min((clientWidth - 16) / width, (clientHeight - 16) / height);
  return { scale, x: (clientWidth - width * scale) / 2, y: (clientHeight - height * scale) / 2, width, height };
}

function placePicture() {
  const { scale, x, y } = camera(), isShown = !$("picture").hidden;
  $("picture").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  const frameBox = (box, bounds) => {
    box.hidden = !bounds || !isShown;
    if (!bounds) return;
    const [left, top, right, bottom] = bounds, sizes = [x + left * scale, y + top * scale, (right - left + 1) * scale, (bottom - top + 1) * scale];
    [box.style.left, box.style.top, box.style.width, box.style.height] = sizes.map((size) => `${size}px`);
  };
  frameBox($("bounds"), viewer.item?.change?.bounds);
  frameBox($("pin"), isInside(view.pixel) && [...view.pixel, ...view.pixel]);
}

function zoom(factor, x = $("stage").clientWidth / 2, y = $("stage").clientHeight / 2) {
  const old = camera(), scale = Math.min(Math.max(old.scale * factor, 1 / 64), 256), grown = scale / old.scale;
  viewer.camera = { ...old, scale, x: x - (x - old.x) * grown, y: y - (y - old.y) * grown };
  placePicture();
}

function isInside(pixel) {
  const shape = viewer.item?.shape;
  return Boolean(pixel && shape) && pixel[0] >= 0 && pixel[1] >= 0 && pixel[0] < shape.width && pixel[1] < shape.height;
}

function valueLine(label, shown, shape, element) {
  const [black, white] = viewer.painted;
  const color = readers(shown).slice(0, 3).map((read) => 255 * (read(element, 0) - black) / (white - black) || 0);
  return [label, el("span", { className: "swatch", style: `background: rgb(${color})` }), elementText(shown, shape, element)];
}

function showPixel() {
  const { item, layers } = viewer, pixel = [viewer.hover, view.pixel].find(isInside);
  const change = item?.change && ` · ${counted(item.change.count, item.shape.dwords ? "dword" : item.shape.samples > 1 ? "sample" : "pixel")} ${item.distances ? "differ" : "changed"}`;
  const lines = item ? [el("div", { className: "dim" }, item.description, change)] : [];
  if (pixel && layers.length === item.layers.length) {
    const { shape } = item, offset = ((planeOf(item) * shape.height + pixel[1]) * shape.width + pixel[0]) * shape.element_bytes;
    const place = shape.dwords ? `+${hex(offset)}` : `${pixel[0]}, ${pixel[1]}`;
    lines.push(...item.layers.map(({ name, shown }, at) => {
      const label = `${(at ? "" : place).padEnd(11)}${name.toLowerCase().padEnd(9)}`;
      return el("div", {}, valueLine(label, shown, shape, layers[at].subarray(offset, offset + shape.element_bytes)));
    }));
  }
  $("pixel").replaceChildren(...lines);
}

async function showHistory() {
  const { item } = viewer, MOST = 200;
  $("history").hidden = !isInside(view.pixel);
  if (!isInside(view.pixel)) return;
  const name = `${item.picture} ${view.pixel} ${planeOf(item)}`, [{ shown }] = item.layers;
  if (viewer.history?.name !== name) viewer.history = { name, changes: await elementHistory(item.picture, ...view.pixel, planeOf(item)) };
  const { changes } = viewer.history, upTo = changes.filter(({ version }) => version <= shown.version).length;
  const first = Math.max(0, Math.min(upTo - MOST / 2, changes.length - MOST));
  const lines = changes.slice(first, first + MOST).map(({ draw, version, element }) => {
    const label = draw === null ? (version ? "packet or CPU" : "at first").padEnd(20) : drawLink(draw, drawName(draw).padEnd(20));
    return el("div", { className: version > shown.version ? "dim" : "" }, valueLine(label, shown, item.shape, element));
  });
  $("history").replaceChildren(el("div", { className: "dim" }, `History of ${view.pixel.join(", ")}: ${counted(changes.length, "change")}`), ...lines);
}

async function showViewer(details) {
  const last = viewer.item?.name;
  viewer.items = await viewerItems(details);
  viewer.item = viewer.items.find((item) => item.name === view.item) ?? viewer.items[0];
  viewer.layers = [];
  if (viewer.item?.name !== last) viewer.range = null;
  showStrip();
  await showPicture();
  await showHistory();
  showPixel();
  placePicture();
}

function watchStage() {
  const stage = $("stage");
  const place = (event) => [event.clientX - stage.getBoundingClientRect().left, event.clientY - stage.getBoundingClientRect().top];
  const pixel = (event) => place(event).map((at, axis) => Math.floor((at - camera()["xy"[axis]]) / camera().scale));
  let dragged = 0;
  stage.onpointerdown = (event) => {
    dragged = 0;
    stage.setPointerCapture(event.pointerId);
  };
  stage.onpointermove = (event) => {
    if (event.buttons) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      viewer.camera = { ...camera(), x: camera().x + event.movementX, y: camera().y + event.movementY };
      placePicture();
    }
    viewer.hover = pixel(event);
    showPixel();
  };
  stage.onpointerleave = () => {
    viewer.hover = null;
    showPixel();
  };
  stage.onclick = (event) => dragged < 4 && go({ pixel: isInside(pixel(event)) ? pixel(event) : null });
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(2 ** (-Math.sign(event.deltaY) / 2), ...place(event));
  }, { passive: false });
}

