// The table and the view of one KOI. Users' text reaches the page only through textContent.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const column = (name) => content.columns[name].values;
const flagsOf = (row) => column("flags")[row].split(",").filter(Boolean);
const allRows = column("koi").map((_, row) => row);

const PAGE = 100;
const LABELS = {
  koi: "KOI", kepler_name: "Name", period: "Period (d)", snr: "S/N", depth: "Depth (ppm)", radius_ratio: "Rp/Rs",
  radius: "Radius (Earth)", catalog_radius: "Catalogue radius", flags: "Flags",
};
const HEADS = Object.fromEntries(
  Object.entries(LABELS).filter(([name]) => name === "koi" || name === "flags" || column(name).some(Boolean)),
);
const SERIES = ["binned", "residuals", "smoothed", "shrunk", "odd", "even", "depths", "timing"];
const state = { rows: allRows, start: 0, sort: null, sign: 1, scroll: 0 };

function element(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function floats(packed) {
  const bytes = new DataView(Uint8Array.from(atob(packed), (character) => character.charCodeAt(0)).buffer);
  return Array.from({ length: bytes.byteLength / 4 }, (_, i) => bytes.getFloat32(4 * i, true));
}

function spelt(name, row) {
  const value = column(name)[row];
  return typeof value === "number" ? value.toFixed(content.columns[name].decimals) : (value ?? "");
}

const quote = (name, row) => content.quoted[name]?.[row] ?? spelt(name, row);
const isText = (name) => typeof column(name)[0] === "string";
const failure = (row) => (column("status")[row] === "ok" ? "" : column("status")[row]);
const titleOf = (row) => [column("koi")[row], column("kepler_name")[row]].filter(Boolean).join(" · ");
const squeezed = (text) => text.toLowerCase().replace(/[-_ ]/g, "");

const searchable = allRows.map((row) => {
  const koi = column("koi")[row];
  const others = ["kepler_name", "flags", "disposition"].map((name) => column(name)[row]);
  const kic = column("kepid")[row] ? `KIC ${column("kepid")[row]}` : "";
  return squeezed([koi, koi.replace(/^K0*(?=\d)/, "KOI"), kic, failure(row), ...others].join("\n"));
});

// A name makes the better link, but only the row's number is sure to be unique.
const rowOfName = new Map(allRows.map((row) => [column("koi")[row], row]));
const linkTo = (row) => (rowOfName.get(column("koi")[row]) === row && column("koi")[row] ? `#${encodeURIComponent(column("koi")[row])}` : `#/${row}`);
const rowOfLink = new Map(allRows.map((row) => [new URL(linkTo(row), location).hash, row]));

function select() {
  const [query, only] = [squeezed(byId("search").value), byId("only").value];
  const tests = { "": () => true, "-flags": (row) => !failure(row) && !flagsOf(row).length, "-measured": failure };
  const wanted = tests[only] ?? ((row) => flagsOf(row).includes(only));
  state.rows = allRows.filter((row) => searchable[row].includes(query) && wanted(row));
  if (state.sort) {
    const values = column(state.sort);
    const missing = (row) => values[row] === null || values[row] === "";
    const order = isText(state.sort) ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    state.rows.sort((a, b) => missing(a) - missing(b) || state.sign * order(values[a], values[b]));
  }
  showPage(0);
}

function showPage(start) {
  const rows = state.rows.slice(start, start + PAGE);
  const body = byId("rows").tBodies[0];
  state.start = start;
  body.replaceChildren();
  for (const row of rows) {
    const line = element(body, "tr");
    for (const name of Object.keys(HEADS)) {
      if (name === "koi") element(element(line, "td"), "a", column("koi")[row]).href = linkTo(row);
      else if (name === "flags") element(line, "td", [failure(row), ...flagsOf(row)].filter(Boolean).join(", "));
      else element(line, "td", quote(name, row), isText(name) ? "" : "number");
    }
  }
  byId("count").textContent = rows.length ? `${start + 1} to ${start + rows.length} of ${state.rows.length}` : "No rows match";
  byId("page-back").disabled = start === 0;
  byId("page-on").disabled = start + PAGE >= state.rows.length;
  byId("page-back").hidden = byId("page-on").hidden = allRows.length <= PAGE;
}

function drawHeads() {
  const line = byId("rows").tHead.rows[0];
  for (const [name, label] of Object.entries(HEADS)) {
    const head = element(line, "th", "", isText(name) ? "" : "number");
    head.title = content.columns[name].description;
    element(head, "button", label).addEventListener("click", () => {
      Object.assign(state, { sign: state.sort === name ? -state.sign : 1, sort: name });
      for (const other of line.cells) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
      select();
    });
  }
}

function drawPopulation() {
  const parent = byId("population");
  for (const scatter of content.scatters) {
    const [x, y] = [floats(scatter.x), floats(scatter.y)];
    const shown = allRows.filter((row) => Number.isFinite(x[row]));
    if (!shown.length) continue;
    const of = (rows) => ({ x: rows.map((row) => x[row]), y: rows.map((row) => y[row]) });
    const sound = shown.filter((row) => !content.doubtful[row]);
    // One false positive can be far enough from the line of reference to flatten all the rest.
    const framed = scatter.level !== null && sound.length ? of(sound).y : y;
    const chart = new Chart(
      parent,
      { label: scatter.x_label, range: extent(x, true), log: true },
      { label: scatter.y_label, range: extent([...framed, scatter.level], scatter.log_y), log: scatter.log_y },
    );
    const size = shown.length > 300 ? "many" : "";
    if (scatter.level !== null) chart.level(scatter.level);
    chart.dots(of(shown.filter((row) => content.doubtful[row])), `grey ${size}`).dots(of(sound), `blue ${size}`);
    chart.onPick(of(shown), (i) => titleOf(shown[i]), (i) => (location.hash = linkTo(shown[i])));
  }
  const { counts, edges, label } = content.histogram;
  if (counts.some(Boolean)) {
    const planets = { label: "Planets", range: [0, 1.08 * Math.max(...counts)], whole: true };
    new Chart(parent, { label, range: extent(edges, true), log: true }, planets).bars(edges, counts, "blue");
  }
}

function mirrored({ x, y, error }) {
  const whole = (half, sign) => [...half.slice(1).reverse().map((value) => sign * value), ...half];
  return { x: whole(x, -1), y: whole(y, 1), error: whole(error, 1) };
}

function drawTransit(parent, transit) {
  const values = floats(transit.values);
  const take = (length) => ({ x: values.splice(0, length), y: values.splice(0, length), error: values.splice(0, length) });
  const { binned, residuals, smoothed, shrunk, odd, even, depths, timing } = Object.fromEntries(
    SERIES.map((name, i) => [name, take(transit.lengths[i])]),
  );
  const hours = { label: "Time from mid-transit (h)", range: extent(mirrored(shrunk).x) };
  const days = { label: transit.time, range: extent(depths.x) };
  const flux = (...series) => ({ label: "Flux change (ppm)", range: extent(series.flatMap((one) => extentOfSeries(one, 0))) });
  const about = (x, label, series, level, size) =>
    new Chart(parent, x, { label, range: extentOfSeries(series, level) }, size).level(level).dots(series);
  const weighted = (values) => values.reduce((sum, value, i) => sum + value / depths.error[i] ** 2, 0);

  const hasData = binned.x.length > 0; // an injection campaign keeps only the curves
  const fold = new Chart(parent, hours, flux(binned, shrunk, { ...smoothed, error: smoothed.x.map(() => 0) }), "large")
    .band(mirrored(shrunk), "blue").dots(binned).line(mirrored(shrunk), "blue").line(mirrored(smoothed), "orange dashed")
    .key("smoothed (dashed)", "orange").key("shrunk, with 1σ band", "blue");
  if (hasData) {
    fold.key("binned data", "");
    new Chart(parent, hours, flux(odd, even, shrunk))
      .line(mirrored(shrunk), "grey thin").dots(odd, "blue").dots(even, "orange").key("even", "orange").key("odd", "blue");
  }
  about(days, "Depth (ppm)", depths, weighted(depths.y) / weighted(depths.y.map(() => 1)));
  if (hasData) about(hours, "Residual (ppm)", residuals, 0, "wide");
  about(days, "O − C (min)", timing, 0);
}

function showKoi(row) {
  const [cautions, panels, values] = ["cautions", "panels", "values"].map(byId);
  for (const part of [cautions, panels, values]) part.replaceChildren();
  byId("name").textContent = titleOf(row);
  const quoted = [["Radius", "radius", " Earth radii"], ["Rp/Rs", "radius_ratio", ""], ["Depth", "depth", " ppm"],
    ["Period", "period", " d"], ["S/N", "snr", ""], ["Transits", "n_transits", ""]]
    .filter(([, name]) => quote(name, row))
    .map(([label, name, unit]) => `${label} ${quote(name, row)}${unit}`);
  byId("headline").textContent = failure(row) ? `Not measured: ${failure(row)}` : quoted.join(" · ");
  for (const flag of flagsOf(row)) {
    const item = element(cautions, "li");
    element(item, "code", flag);
    item.append(`: ${content.flags[flag] ?? ""} ${content.transits[row]?.details?.[flag] ?? ""}`);
  }
  if (content.transits[row]) drawTransit(panels, content.transits[row]);
  for (const [name, { unit, description }] of Object.entries(content.columns)) {
    if (!spelt(name, row)) continue;
    const line = element(values, "tr");
    element(element(line, "td"), "code", name);
    element(line, "td", `${spelt(name, row)} ${unit}`);
    element(line, "td", description, "quiet");
  }
  const place = state.rows.indexOf(row);
  for (const [id, step] of [["koi-back", -1], ["koi-on", 1]]) {
    const neighbour = place < 0 ? undefined : state.rows[place + step];
    if (neighbour === undefined) byId(id).removeAttribute("href");
    else byId(id).href = linkTo(neighbour);
  }
}

function route() {
  const row = rowOfLink.get(location.hash);
  const listed = row === undefined;
  byId("list").hidden = !listed;
  byId("koi").hidden = listed;
  if (!listed) showKoi(row);
  scrollTo(0, listed ? state.scroll : 0);
}

history.scrollRestoration = "manual";
byId("list").addEventListener("click", () => (state.scroll = scrollY), true);
byId("search").addEventListener("input", select);
byId("only").addEventListener("change", select);
byId("page-back").addEventListener("click", () => showPage(state.start - PAGE));
byId("page-on").addEventListener("click", () => showPage(state.start + PAGE));
addEventListener("hashchange", route);
addEventListener("keydown", ({ key, altKey, ctrlKey, metaKey }) => {
  const link = { ArrowLeft: "koi-back", ArrowRight: "koi-on" }[key];
  if (link && !byId("koi").hidden && !(altKey || ctrlKey || metaKey)) byId(link).click();
});
drawHeads();
drawPopulation();
select();
route();
