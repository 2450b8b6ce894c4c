"use strict";
// Small SVG charts. A series is {x, y, error}, each an array of numbers.

function svgElement(parent, tag, attributes, text) {
  const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return node;
}

function extent(values, log = false) {
  const finite = values.filter(Number.isFinite).map(log ? Math.log10 : Number);
  const low = finite.reduce((a, b) => Math.min(a, b), Infinity);
  const high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  if (low > high) return [1, 10];
  const margin = 0.06 * (high - low) || (log ? 0.3 : 1);
  return [low - margin, high + margin].map((end) => (log ? 10 ** end : end));
}

/** The range of y that shows the well-measured points, whatever a few poor ones do. */
function extentOfSeries({ y, error }, ...include) {
  const usual = 2.5 * [...error].sort((a, b) => a - b)[error.length >> 1];
  return extent([...y.flatMap((value, i) => (error[i] <= usual ? [value - error[i], value + error[i]] : [])), ...include]);
}

function ticks([low, high], log) {
  const decades = Math.log10(high / low);
  const found = [];
  if (log && decades > 0.8) {
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / 7))
      for (const lead of decades > 2.5 ? [1] : [1, 2, 5]) found.push(lead * 10 ** power);
  } else {
    const power = 10 ** Math.floor(Math.log10((high - low) / 6));
    const step = power * [1, 2, 5, 10].find((lead) => lead * power >= (high - low) / 6);
    for (let i = Math.ceil(low / step); i * step <= high; i++) found.push(i * step);
  }
  return found.filter((tick) => low <= tick && tick <= high).map((tick) => Number(tick.toPrecision(10)));
}

const SIZES = { small: [400, 280], large: [820, 570], wide: [820, 280] };
const tickText = (tick) => String(tick).replace("-", "−");

class Chart {
  /** `x` and `y` are {label, range, log}. */
  constructor(parent, x, y, size = "small") {
    const [width, height] = SIZES[size];
    const [left, right, top, bottom] = [76, width - 12, 8, height - 42];
    const scale = ({ range, log }, from, to) => {
      const warp = log ? Math.log : Number;
      const [low, high] = range.map(warp);
      return (value) => Math.round(10 * (from + ((to - from) * (warp(value) - low)) / (high - low))) / 10;
    };
    Object.assign(this, { x: scale(x, left, right), y: scale(y, bottom, top), left, right, bottom, keys: 0 });
    const svg = svgElement(parent, "svg", {
      viewBox: `0 0 ${width} ${height}`, class: size, role: "img", "aria-label": `${y.label} against ${x.label}`,
    });
    const frame = { x: left, y: top, width: right - left, height: bottom - top };
    // A nested <svg> clips the marks to the frame.
    this.marks = svgElement(svg, "svg", { ...frame, viewBox: Object.values(frame).join(" ") });
    svgElement(svg, "rect", frame);
    for (const tick of ticks(x.range, x.log)) {
      svgElement(svg, "path", { d: `M${this.x(tick)} ${bottom}v4` });
      svgElement(svg, "text", { x: this.x(tick), y: bottom + 19, "text-anchor": "middle" }, tickText(tick));
    }
    for (const tick of ticks(y.range, y.log).filter((tick) => !y.whole || Number.isInteger(tick))) {
      svgElement(svg, "path", { d: `M${left} ${this.y(tick)}h-4` });
      svgElement(svg, "text", { x: left - 7, y: this.y(tick) + 4, "text-anchor": "end" }, tickText(tick));
    }
    svgElement(svg, "text", { x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, x.label);
    svgElement(svg, "text", { transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, y.label);
    this.svg = svg;
  }

  path(d, style) {
    if (d) svgElement(this.marks, "path", { d, class: style });
    return this;
  }

  trace(x, y) {
    return "M" + x.map((at, i) => `${this.x(at)} ${this.y(y[i])}`).join("L");
  }

  level(y) {
    return this.path(`M${this.left} ${this.y(y)}H${this.right}`, "grey");
  }

  line({ x, y }, style) {
    return this.path(this.trace(x, y), `line ${style}`);
  }

  band({ x, y, error }, style) {
    const edge = (sign) => y.map((value, i) => value + sign * error[i]);
    return this.path(this.trace([...x, ...[...x].reverse()], [...edge(1), ...edge(-1).reverse()]), `band ${style}`);
  }

  dots({ x, y, error }, style = "") {
    if (error) this.path(x.map((at, i) => `M${this.x(at)} ${this.y(y[i] - error[i])}V${this.y(y[i] + error[i])}`).join(""), style);
    return this.path(x.map((at, i) => `M${this.x(at)} ${this.y(y[i])}h0`).join(""), `dots ${style}`);
  }

  bars(edges, counts, style) {
    const steps = counts.map((count, i) => `V${this.y(count)}H${this.x(edges[i + 1])}`).join("");
    return this.path(`M${this.x(edges[0])} ${this.y(0)}${steps}V${this.y(0)}Z`, `area ${style}`);
  }

  key(label, style) {
    svgElement(this.svg, "text", { x: this.right - 10, y: this.bottom - 10 - 19 * this.keys++, "text-anchor": "end", class: style }, label);
    return this;
  }

  /** Name the point that the pointer is near, and call `action` on a click. Both take the point's index. */
  onPick({ x, y }, name, action) {
    const tip = svgElement(this.svg, "text", { x: this.left + 8, y: 25, class: "tip" });
    const nearest = (event) => {
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
      const distances = x.map((_, i) => Math.hypot(this.x(x[i]) - at.x, this.y(y[i]) - at.y));
      return distances.reduce((best, distance, i) => (distance < (distances[best] ?? 15) ? i : best), -1);
    };
    const show = (i) => {
      tip.textContent = i < 0 ? "" : name(i);
      this.svg.classList.toggle("clickable", i >= 0);
    };
    this.svg.addEventListener("pointermove", (event) => show(nearest(event)));
    this.svg.addEventListener("pointerleave", () => show(-1));
    this.svg.addEventListener("click", (event) => {
      const i = nearest(event);
      if (i >= 0) action(i);
    });
  }
}
