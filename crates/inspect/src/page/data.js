// The frame's data: chunks are inflated, and pictures rebuilt, when they are looked at.

const $ = (id) => document.getElementById(id);

/** An element. Strings become text nodes, which is the only way that text enters the page. */
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(2)) if (child || child === 0) element.append(child);
  return element;
}

/** Shows controls and direction marks as escapes. */
const plain = (text) => text.replace(/[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
  (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
const hex = (value, digits = 0) => "0x" + value.toString(16).padStart(digits, "0");
const counted = (count, noun, plural = noun + "s") => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const duration = (ns) => ns < 1e6 ? `${(ns / 1e3).toFixed(ns < 1e4 ? 1 : 0)} µs` : ns < 1e9 ? `${(ns / 1e6).toFixed(2)} ms` : `${(ns / 1e9).toFixed(2)} s`;

/** Keeps the byte arrays that were used last, up to a total size. */
class Recent extends Map {
  constructor(room) {
    super();
    this.room = room;
  }

  keep(key, bytes) {
    this.room += this.get(key)?.length ?? 0;
    this.delete(key);
    this.set(key, bytes);
    this.room -= bytes.length;
    for (const [oldest, old] of this) {
      if (this.room >= 0 || oldest === key) break;
      this.delete(oldest);
      this.room += old.length;
    }
    return bytes;
  }
}

const chunks = document.querySelectorAll('script[type="application/zlib"]');
const inflated = new Recent(192 << 20);
const rebuilt = new Recent(320 << 20);
let frame;

async function inflate(chunk) {
  const text = atob(chunks[chunk].textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function blob([chunk, start, length]) {
  return inflated.keep(chunk, inflated.get(chunk) ?? await inflate(chunk)).subarray(start, start + length);
}

const blobText = async (place) => new TextDecoder().decode(await blob(place));
const blobJson = async (place) => JSON.parse(await blobText(place));
const shapeBytes = (shape) => shape.width * shape.height * shape.slices * shape.samples * shape.element_bytes;

/** Shows `visit` the offset, the start in the patch and the length of each run. */
function eachRun(patch, visit) {
  const view = new DataView(patch.buffer, patch.byteOffset, patch.length);
  for (let at = 0; at + 8 <= patch.length; at += 8 + view.getUint32(at + 4, true)) {
    visit(view.getUint32(at, true), at + 8, view.getUint32(at + 4, true));
  }
}

async function applyPatch(bytes, place) {
  const patch = await blob(place);
  eachRun(patch, (offset, start, length) => {
    for (let at = 0; at < length; at++) bytes[offset + at] ^= patch[start + at];
  });
}

/** A version of a picture, from the nearest that is known. Patches work in both directions. */
async function contents(picture, version) {
  const { shape, versions } = frame.pictures[picture];
  const name = `${picture} ${version}`;
  if (rebuilt.has(name)) return rebuilt.keep(name, rebuilt.get(name));
  const key = versions.findLastIndex((other, at) => at <= version && other.key);
  let from = key, known = null;
  for (const [other, bytes] of rebuilt) {
    const [itsPicture, itsVersion] = other.split(" ").map(Number);
    if (itsPicture === picture && Math.abs(itsVersion - version) <= Math.abs(from - version)) [from, known] = [itsVersion, bytes];
  }
  const bytes = known?.slice() ?? new Uint8Array(shapeBytes(shape));
  if (!known && key >= 0) await applyPatch(bytes, versions[key].key);
  for (let at = Math.min(from, version) + 1; at <= Math.max(from, version); at++) await applyPatch(bytes, versions[at].patch);
  return rebuilt.keep(name, bytes);
}

/** Each version of a picture that changed one element, with the element after it. */
async function elementHistory(picture, x, y, plane) {
  const { shape, versions } = frame.pictures[picture];
  const offset = ((plane * shape.height + y) * shape.width + x) * shape.element_bytes;
  const changes = [];
  let element = new Uint8Array(shape.element_bytes);
  for (const [version, { patch: place, draw, change: { bounds } }] of versions.entries()) {
    if (!bounds || x < bounds[0] || y < bounds[1] || x > bounds[2] || y > bounds[3]) continue;
    const patch = await blob(place);
    eachRun(patch, (first, start, length) => {
      if (offset < first || offset >= first + length) return;
      const flips = patch.subarray(start + offset - first).subarray(0, element.length);
      element = element.map((byte, at) => byte ^ flips[at]);
      if (flips.some(Boolean)) changes.push({ version, draw, element });
    });
  }
  return changes;
}

/** The value of each register at a draw, by address. */
function registersAt(number) {
  const values = new Map(frame.registers.map(([address, , reset]) => [address, reset]));
  for (const { queue, changes } of frame.draws.slice(0, number + 1)) {
    if (queue !== frame.draws[number].queue) continue;
    for (let at = 0; at < changes.length; at += 3) values.set(changes[at], changes[at + 2]);
  }
  return values;
}

const disagreements = (draw) => draw.state.flatMap((at) => frame.groups[at].disagreeing);

async function loadFrame() {
  frame = await blobJson(INDEX);
  frame.registerAt = new Map(frame.registers.map((register) => [register[0], register]));
  frame.regions = frame.regions.map((names) => names.map(plain).join(" › "));
  for (const group of frame.groups) {
    group.disagreeing = group.rows.filter((row) => row.disagrees).map((row) => ({ group: group.name, ...row }));
  }
  for (const [number, draw] of frame.draws.entries()) {
    const pass = frame.passes[draw.pass];
    pass.first ??= number;
    pass.count = (pass.count ?? 0) + 1;
    pass.time = (pass.time ?? 0) + draw.time;
  }
}

