// Elements as numbers, as text and as colours.

const floatBits = new DataView(new ArrayBuffer(4));

function asFloat(bits) {
  floatBits.setUint32(0, bits);
  return floatBits.getFloat32(0);
}

function asHalf(bits) {
  const exponent = bits >> 10 & 31, fraction = (bits & 1023) / 1024;
  const size = exponent === 31 ? (fraction ? NaN : Infinity) : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits >> 15 ? -size : size;
}

const isInteger = (format) => ["Uint", "Sint", "Uscaled", "Sscaled"].includes(format.number);
const short = (value) => Number.isInteger(value) && Math.abs(value) < 2 ** 32 ? String(value) : String(Number(value.toPrecision(6)));

/** What turns a channel's bits into its value. The sRGB curve stays on. */
function converter(number, width) {
  const signed = (raw) => raw << 32 - width >> 32 - width;
  const greatest = 2 ** width - 1;
  if (number === "Unorm" || number === "Srgb") return (raw) => raw / greatest;
  if (number === "Snorm") return (raw) => Math.max(signed(raw) / (greatest >>> 1), -1);
  if (number === "Sint" || number === "Sscaled") return signed;
  if (number === "Float" && width === 32) return asFloat;
  if (number === "Float" && [10, 11, 16].includes(width)) return (raw) => asHalf(raw << Math.max(15 - width, 0));
  return (raw) => raw;
}

/** What reads the bits of a stored channel from the element at an offset. */
function bitsReader({ bits }, channel) {
  const first = bits.slice(0, channel).reduce((sum, width) => sum + width, 0), width = bits[channel];
  const skip = first >> 3, shift = first & 7, mask = 2 ** width - 1;
  if (shift + width <= 8) return (bytes, at) => bytes[at + skip] >> shift & mask;
  if (shift + width <= 16) return (bytes, at) => (bytes[at += skip] | bytes[at + 1] << 8) >> shift & mask;
  if (shift + width <= 24) return (bytes, at) => (bytes[at += skip] | bytes[at + 1] << 8 | bytes[at + 2] << 16) >> shift & mask;
  return (bytes, at) => ((bytes[at += skip] | bytes[at + 1] << 8 | bytes[at + 2] << 16 | bytes[at + 3] << 24) >>> shift & mask) >>> 0;
}

/** What reads the value that a descriptor's selector names. */
function reader(format, selector) {
  if (selector < 4) return () => Number(selector === 1);
  const channel = selector - 4, read = bitsReader(format, channel), width = format.bits[channel];
  if (format.packing === "SharedExponent" && channel < 3) {
    const exponent = bitsReader(format, 3);
    return (bytes, at) => read(bytes, at) * 2 ** (exponent(bytes, at) - 24);
  }
  if (!width || format.packing === "SharedExponent") return () => Number(channel === 3);
  const convert = converter(format.number, width);
  if (width > 16) return (bytes, at) => convert(read(bytes, at));
  const name = `${format.number} ${width}`;
  const table = reader.tables[name] ??= Float64Array.from({ length: 1 << width }, (_, raw) => convert(raw));
  return (bytes, at) => table[read(bytes, at)];
}
reader.tables = {};

const readers = ({ format, channels }) => channels.map((selector) => reader(format, selector));
const isGrey = ({ channels }) => channels[0] === channels[1] && channels[1] === channels[2];

/** An element's values, and its bits from the highest down. */
function elementText(shown, shape, element) {
  const bits = "0x" + Array.from(element).reverse().map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const values = readers(shown).map((read) => read(element, 0));
  if (shape.dwords) return `${bits}  ${values[0]}  ${short(asFloat(values[0]))}`;
  return `${values.slice(0, isGrey(shown) && shown.channels[3] === 1 ? 1 : 4).map(short).join("  ")}  ${bits}`;
}

/** The least and the greatest finite value in some channels of a plane. A cleared depth is left out. */
function valueRange(shown, shape, bytes, plane, channels) {
  const size = shape.width * shape.height * shape.element_bytes, isDepth = isGrey(shown) && !isInteger(shown.format);
  let least = Infinity, greatest = -Infinity;
  for (const selector of new Set(channels.map((channel) => shown.channels[channel]))) {
    const read = reader(shown.format, selector);
    for (let at = plane * size; at < (plane + 1) * size; at += shape.element_bytes) {
      const value = read(bytes, at);
      if (!Number.isFinite(value) || isDepth && (value === 0 || value === 1)) continue;
      least = Math.min(least, value);
      greatest = Math.max(greatest, value);
    }
  }
  return least < greatest ? [least, greatest] : [0, Math.max(greatest, 1)];
}

/** Paints every `step`th element of a plane. NaN is magenta. `channels` has those to show as red, green and blue. */
function paint(canvas, shown, shape, bytes, { plane = 0, range: [black, white], channels = [0, 1, 2], step = 1 }) {
  const width = canvas.width = Math.ceil(shape.width / step), height = canvas.height = Math.ceil(shape.height / step);
  const image = new ImageData(width, height), out = image.data, all = readers(shown);
  const [red, green, blue] = channels.map((channel) => all[channel]), scale = 255 / (white - black), stride = step * shape.element_bytes;
  for (let y = 0, to = 0; y < height; y++) {
    let at = (plane * shape.height + y * step) * shape.width * shape.element_bytes;
    for (let x = 0; x < width; x++, at += stride, to += 4) {
      const r = red(bytes, at), g = green(bytes, at), b = blue(bytes, at), isNan = r !== r || g !== g || b !== b;
      out[to] = isNan ? 255 : (r - black) * scale;
      out[to + 1] = isNan ? 0 : (g - black) * scale;
      out[to + 2] = isNan ? 255 : (b - black) * scale;
      out[to + 3] = 255;
    }
  }
  return image;
}

/** Dims the pixels for which `mark` gives nothing, and gives the others the colour that it does, if it is one. */
function markPixels({ data }, mark) {
  for (let to = 0; to < data.length; to += 4) {
    const color = mark(to / 4);
    if (!color) data[to] = data[to + 1] = data[to + 2] = (data[to] + data[to + 1] + data[to + 2]) / 12;
    else if (color !== true) data.set(color, to);
  }
}

