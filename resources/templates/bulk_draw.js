// DOM and SVG helpers. User-supplied text is inserted only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const allRows = data.samples.map((_, row) => row);
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const getSampleHash = (row, view = "sample") => `#${view}=${encodeURIComponent(data.samples[row])}`;
const createSampleLink = (row) => html("a", { class: "name", href: getSampleHash(row) }, data.samples[row]);
const createNote = (...caption) => html("p", { class: "note" }, caption);

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return populateNode(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return populateNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function createBadge(verdict) {
  return html("span", { class: `badge ${verdict}` }, `${data.signs[verdict]} ${verdict}`);
}

// A heading that ends in `#` marks a numeric, right-aligned column.
function createTable(headings, rows) {
  const attributes = headings.map((heading) => ({ class: heading.endsWith("#") ? "number" : "" }));
  const head = html("tr", {}, headings.map((heading, i) => html("th", attributes[i], heading.replace(/#$/, ""))));
  const body = rows.map((cells) => html("tr", {}, cells.map((cell, i) => html("td", attributes[i], cell))));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

// Renders one shape of report/bulk/shapes.py. `overrides` replaces fields of its style.
function renderShape([kind, styleName, points, caption], overrides = {}) {
  const { colour, size, dash, anchor, bold } = { ...data.styles[styleName], ...overrides };
  if (kind === "text") {
    const font = { "font-size": size, "font-weight": bold ? 700 : 400, "text-anchor": anchor };
    return svg("text", { x: points[0], y: points[1], fill: colour, ...font }, caption);
  }
  if (kind === "dots") {
    const d = points.map((value, i) => (i % 2 ? `${value}h0` : `M${value} `)).join("");
    return svg("path", { d, stroke: colour, "stroke-width": 2 * size, "stroke-linecap": "round" });
  }
  if (size === 0) return svg("polygon", { points: points.join(" "), fill: colour });
  const strokeAttributes = { stroke: colour, "stroke-width": size, "stroke-dasharray": dash.join(" ") };
  return svg("polyline", { points: points.join(" "), fill: "none", "stroke-linejoin": "round", ...strokeAttributes });
}

const createLabel = (x, y, caption, overrides) => renderShape(["text", "note", [x, y], caption], { size: 12, ...overrides });
const createScale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const truncateText = (caption, maxLength) => (caption.length > maxLength ? `${caption.slice(0, maxLength / 2)}…${caption.slice(1 - maxLength / 2)}` : caption);

const PRINTED_WIDTH = 440;
const HALO = { stroke: "white", "stroke-width": 3, "paint-order": "stroke" };
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c6d31", "#7b3fa0", "#b5bd22", "#333333", "#17becf", "#d55e00", "#e7298a"];
const createFigure = (width, height, ...parts) => svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, parts);

// Each verdict has its own marker shape, so that color is never its only encoding.
function createMarker(verdict, x, y, colour = data.markColours[verdict], size = 1) {
  const attributes = { fill: colour, stroke: verdict === "WARN" ? data.colours.WARN : "white", "stroke-width": 0.6, opacity: 0.9 };
  return svg("polygon", { points: data.marks[verdict].join(" "), transform: `translate(${x} ${y}) scale(${size})`, ...attributes });
}

// Gives `node` a tooltip with the sample in `row`, and makes a click open that sample.
function linkToSample(node, row, detail = "") {
  const title = svg("title", {}, `${data.samples[row]}: ${data.verdict[row]}${detail}`);
  return populateNode(node, { "data-row": row }, [title]);
}

function createLegendKey(symbol, caption, width = 14) {
  return html("span", { class: "key" }, svg("svg", { width, height: 14 }, symbol), caption);
}

const createLineKeys = (legend) => Object.entries(legend).map(([style, caption]) => createLegendKey(renderShape(["path", style, [0, 7, 24, 7]]), caption, 24));

function createVerdictKeys() {
  const present = Object.keys(data.marks).filter((verdict) => data.verdict.includes(verdict));
  return present.map((verdict) => createLegendKey(createMarker(verdict, 7, 7), verdict));
}

// Fills `node` with `draw(width)` on every resize, so that text is never scaled.
// A hidden `node` is drawn only if `hiddenWidth` is set. Returns the redraw function.
function renderResponsive(node, draw, hiddenWidth = 0) {
  let width = node.offsetWidth || hiddenWidth;
  const redraw = () => width && node.replaceChildren(...[draw(width)].flat(Infinity));
  new ResizeObserver(() => {
    if (!node.offsetWidth || node.offsetWidth === width) return;
    width = node.offsetWidth;
    // Defer: drawing overrides the height, which a ResizeObserver callback must not do.
    requestAnimationFrame(redraw);
  }).observe(node);
  redraw();
  return redraw;
}

// Binds a chart to a <select>. The selection is the only state, so the two stay in sync.
function bindChartToMenu(menuId, titles, chartId, draw) {
  const menu = populateNode(byId(menuId), {}, titles.map((title, i) => html("option", { value: i }, title)));
  const redraw = renderResponsive(byId(chartId), (width) => draw(menu.selectedIndex, width));
  menu.addEventListener("change", redraw);
}

// Renders two axes; `content(x, y, frame)` returns the elements of the plot area.
function renderAxes(width, [xAxis, yAxis], [xTitle, yTitle], content) {
  const frame = { left: 58, top: 12, right: width - 14, bottom: Math.min(0.72 * width, 400) };
  const { left, top, right, bottom } = frame;
  const [x, y] = [createScale(xAxis, left, right), createScale(yAxis, bottom, top)];
  const rotation = { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` };
  return createFigure(width, bottom + 44,
    renderShape(["path", "axis", [left, top, left, bottom, right, bottom]]),
    xAxis[2].map(([value, caption]) => createLabel(x(value), bottom + 16, caption, { anchor: "middle", size: 11 })),
    yAxis[2].map(([value, caption]) => createLabel(left - 6, y(value) + 4, caption, { anchor: "end", size: 11 })),
    createLabel((left + right) / 2, bottom + 36, xTitle, { anchor: "middle" }),
    populateNode(createLabel(0, 0, yTitle, { anchor: "middle" }), rotation, []),
    content(x, y, frame));
}

// Puts each name on the nearest free text line beside its point, with a leader line.
// A name that has no free position within `maxOffset` lines is omitted.
function layOutPointLabels(points, frame, maxOffset, obstacles = points) {
  const occupied = obstacles.map(({ x, y }) => ({ from: x - 4, to: x + 4, y }));
  const drawn = points.flatMap(({ name, colour, x, y }) => {
    const width = 6.8 * name.length;
    const candidates = Array.from({ length: 2 * maxOffset + 1 }, (_, i) => y + 12 * Math.ceil(i / 2) * (i % 2 ? -1 : 1))
      .flatMap((line) => [x + 10, x - 10 - width].map((from) => ({ from, to: from + width, y: line })))
      .filter((position) => position.y > frame.top - 4 && position.y < frame.bottom - 6 && position.from > frame.left + 2 && position.to < frame.right + 12);
    const position = candidates.find((candidate) => occupied.every((other) => Math.abs(other.y - candidate.y) >= 11 || other.to < candidate.from || other.from > candidate.to));
    if (!position) return [];
    occupied.push(position);
    const [end, anchor] = position.from > x ? [position.from, "start"] : [position.to, "end"];
    const caption = createLabel(end, position.y + 4, name, { size: 10.5, colour, anchor });
    return [[renderShape(["path", "axis", [x, y, end, position.y]], { colour, size: 0.4 }), populateNode(caption, { ...HALO, "pointer-events": "none" }, [])]];
  });
  return [drawn.map(([leaderLine]) => leaderLine), drawn.map(([, caption]) => caption)];
}

// Renders a sample-by-sample matrix. A baseline sample has a null row, and an uncompared pair a null value.
function renderMatrixPlot(width, { names: fullNames, rows, values, range: [low, high] }, verdictByRow) {
  const named = (width - 110) / rows.length >= 10.5;
  const names = fullNames.map((name) => truncateText(name, 16));
  const margin = named ? 16 + 6.5 * Math.max(...names.map((name) => name.length)) : 12;
  const cell = Math.min(34, (width - margin) / rows.length, 470 / rows.length);
  const side = cell * rows.length;
  const shade = (value) => {
    const fraction = Math.min(1, Math.max(0, (value - low) / (high - low || 1)));
    return [240 - 232 * fraction, 246 - 170 * fraction, 250 - 110 * fraction].map(Math.round);
  };
  const canvas = html("canvas", { width: rows.length, height: rows.length });
  const pixels = values.flat().flatMap((value) => (value === null ? [222, 218, 210, 255] : [...shade(value), 255]));
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), rows.length), 0, 0);
  const tooltip = svg("title");
  const image = svg("image", { href: canvas.toDataURL(), x: margin, width: side, height: side }, tooltip);
  image.addEventListener("pointermove", ({ clientX, clientY }) => {
    const box = image.getBoundingClientRect();
    const [i, j] = [clientY - box.top, clientX - box.left].map((offset) => Math.min(rows.length - 1, Math.max(0, Math.floor((offset / box.width) * rows.length))));
    tooltip.textContent = `${fullNames[i]} and ${fullNames[j]}: ${values[i][j] ?? "not known"}`;
  });
  const edges = rows.map((row, i) => {
    const middle = (i + 0.5) * cell;
    const sign = (verdictByRow[row] ?? "PASS") === "PASS" ? [] : createMarker(verdictByRow[row], margin - 6, middle, undefined, 0.8);
    const attributes = { anchor: "end", size: Math.min(10.5, cell - 1.5) };
    const below = populateNode(createLabel(0, 0, names[i], attributes), { transform: `translate(${margin + middle + 3.5} ${side + 5}) rotate(-90)` }, []);
    const edge = svg("g", {}, sign, named ? [createLabel(margin - 13, middle + 3.5, names[i], attributes), below] : []);
    return row === null ? edge : linkToSample(edge, row);
  });
  const swatch = (fill, caption) => createLegendKey(svg("rect", { width: 14, height: 14, fill, stroke: "#aab4be" }), caption);
  const steps = [low, (low + high) / 2, high].map((value) => swatch(`rgb(${shade(value)})`, `${+value.toPrecision(3)}`));
  const unknown = values.some((line) => line.includes(null)) ? swatch("rgb(222 218 210)", "not known") : [];
  return [createFigure(width, side + (named ? margin - 6 : 0), image, edges), html("p", { class: "controls" }, steps, unknown)];
}
