"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const contacts = JSON.parse(byId("contacts").textContent).flat().map(([line, place, record, picture], rank) => ({
  rank, line, place, record, picture, label: "",
  ...Object.fromEntries(data.columns.map((name, at) => [name, record[at]])),
}));
const PAGE = 60; // cards are made as they scroll into view, this many at a time
const DRAWN = 1500; // more rings than this would hide a picture, and slow every key
const FIRST_SHOWN = 200; // without a model's threshold, the slider starts at this many
const slider = byId("threshold"), gallery = byId("gallery");
const source = (picture) => `data:image/jpeg;base64,${picture}`;
const number = (value) => value.toLocaleString("en");
let above = [], listed = [], chosen = null, line = -1, unsaved = false;

// Marks. The browser keeps them too, so that closing the page loses none.

function remembered(action) {
  try { return action(localStorage); } catch { return null; } // storage may be forbidden or full
}

function mark(contact, label) {
  contact.label = label;
  unsaved = true;
  const card = gallery.children[listed.indexOf(contact)];
  if (card) card.dataset.label = label;
  const marks = contacts.filter((c) => c.label).map((c) => [c.rank, c.label]);
  remembered((store) => store.setItem(data.key, JSON.stringify(marks)));
  tally();
  draw();
}

function tally() {
  const count = (label) => number(contacts.filter((c) => c.label === label).length);
  byId("tally").textContent = `${count("accept")} accepted, ${count("reject")} rejected`;
}

function save() {
  const rows = contacts.map((c) => `${data.lines[c.line].cell}${c.record.join(",")},${c.label}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${data.header}\n`, ...rows], { type: "text/csv" }));
  link.download = "contacts-marked.csv";
  link.click();
  unsaved = false;
}

// The gallery.

function refresh() {
  const level = Number(slider.value), filter = byId("filter").value;
  above = contacts.filter((c) => c.score >= level - 1e-9);
  listed = above.filter((c) => filter === "any" || c.label === filter);
  byId("level").textContent = level.toFixed(2);
  byId("count").textContent = `${number(above.length)} of ${number(contacts.length)} shown`;
  for (const bar of byId("histogram").children) bar.classList.toggle("above", bar.dataset.top >= level);
  gallery.replaceChildren();
  byId("scroller").scrollTop = 0;
  extend(PAGE);
  choose(listed.includes(chosen) ? chosen : listed[0], false);
}

function extend(count) {
  for (const contact of listed.slice(gallery.children.length, count)) {
    const card = byId("card").content.firstElementChild.cloneNode(true);
    card.dataset.label = contact.label;
    card.querySelector("img").src = source(contact.picture);
    card.querySelector(".rank").textContent = contact.rank + 1;
    card.querySelector(".score").textContent = contact.score.toFixed(2);
    card.querySelector(".where").textContent = data.lines[contact.line].name;
    card.onclick = () => choose(contact, false);
    for (const label of ["accept", "reject"]) {
      card.querySelector(`.${label}`).onclick = () => mark(contact, contact.label === label ? "" : label);
    }
    gallery.append(card);
  }
  const left = listed.length - gallery.children.length;
  byId("more").textContent = left ? `${number(left)} more` : listed.length ? "" : "No contacts to show";
}

function choose(contact, reveal = true) {
  chosen = contact ?? null;
  const at = listed.indexOf(chosen);
  // A contact picked on a picture may be thousands of cards down; it is marked by the keys.
  if (reveal && at < gallery.children.length + 10 * PAGE) extend(at + 1);
  gallery.querySelector(".chosen")?.classList.remove("chosen");
  gallery.children[at]?.classList.add("chosen");
  if (reveal) gallery.children[at]?.scrollIntoView({ block: "nearest" });
  describe();
  showLine(chosen?.line ?? Math.max(line, 0));
}

function describe() {
  const c = chosen, facts = byId("facts");
  byId("heading").textContent = c ? `Contact ${c.rank + 1}` : "No contact";
  byId("large").hidden = !c;
  facts.replaceChildren();
  if (!c) return;
  byId("large").src = source(c.picture);
  const metres = (value) => value === null ? null : `${value.toFixed(1)} m`;
  const pair = (a, b, decimals) => a === null ? null : `${a.toFixed(decimals)}, ${b.toFixed(decimals)}`;
  const rows = {
    "File": data.lines[c.line].name, "Score": c.score.toFixed(2), "Side": c.side, "x, y": pair(c.x, c.y, 0),
    "Ping": c.ping, "Time": c.time?.replace("T", " ").slice(0, 19), "Range": metres(c.range),
    "Size": metres(c.size), "Height": metres(c.height),
    "Lat, lon": pair(c.latitude, c.longitude, 6), "East, north": pair(c.easting, c.northing, 1),
  };
  for (const [name, value] of Object.entries(rows)) {
    if (value === null || value === undefined) continue;
    facts.appendChild(document.createElement("dt")).textContent = name;
    facts.appendChild(document.createElement("dd")).textContent = value;
  }
}

// The waterfall and the map. Each draws all contacts of a kind as one path.

function shape(parent, name, attributes) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return parent.appendChild(element);
}

function drawn(some) {
  return some.filter((c, at) => at < DRAWN || c.label === "accept" || c === chosen);
}

function plot(svg, points, radius) {
  const ring = ([, x, y], r) => `M${(x - r).toFixed(1)} ${y.toFixed(1)}a${r} ${r} 0 1 0 0-.1`;
  for (const label of ["reject", "", "accept"]) {
    const rings = points.filter(([c]) => c.label === label).map((point) => ring(point, radius));
    shape(svg, "path", { class: label || "open", d: rings.join("") });
  }
  const own = points.find(([c]) => c === chosen);
  if (own) shape(svg, "path", { class: "chosen", d: ring(own, radius + 5) });
  svg.onclick = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = ([, x, y]) => Math.hypot(x - at.x, y - at.y);
    const nearest = points.reduce((a, b) => distance(b) < distance(a) ? b : a, points[0]);
    if (nearest && distance(nearest) < radius + 12) choose(nearest[0]);
  };
}

function showLine(next) {
  const picture = byId("picture"), roll = byId("roll");
  const centre = () => {
    draw();
    if (chosen?.line === line) roll.scrollTop = chosen.place[1] * picture.height - roll.clientHeight / 2;
  };
  if (next === line) return centre();
  byId("line").value = line = next;
  picture.onload = centre;
  picture.src = source(data.lines[line].picture);
}

function draw() {
  const { width, height } = byId("picture"), own = drawn(above.filter((c) => c.line === line));
  byId("marks").replaceChildren();
  plot(byId("marks"), own.map((c) => [c, c.place[0] * width, c.place[1] * height]), 10);
  drawMap();
}

function drawMap() {
  // Lines are drawn in the current one's system: degrees if it has them, or else metres.
  const first = data.lines[line].way[0], map = byId("map");
  byId("chart").hidden = !first;
  if (!first) return;
  const isDegrees = first[0] !== null, squeeze = Math.cos(first[1] * Math.PI / 180);
  const metres = ([longitude, latitude, east, north]) => {
    if ((isDegrees ? longitude : east) === null) return null;
    return isDegrees ? [((longitude - first[0] + 540) % 360 - 180) * 111200 * squeeze, latitude * 111200] : [east, north];
  };
  const ways = data.lines.map((each) => each.way.map(metres).filter(Boolean));
  const points = drawn(above).map((c) => [c, metres([c.longitude, c.latitude, c.easting, c.northing])]).filter(([, at]) => at);
  const all = [...ways.flat(), ...points.map(([, at]) => at)];
  const [low, high] = [Math.min, Math.max].map((pick) => [0, 1].map((axis) => all.reduce((a, p) => pick(a, p[axis]), all[0][axis])));
  const span = 1.15 * Math.max(high[0] - low[0], high[1] - low[1], 10);
  const place = ([x, y]) => [150 + 300 * (x - (low[0] + high[0]) / 2) / span, 150 - 300 * (y - (low[1] + high[1]) / 2) / span];
  map.replaceChildren();
  ways.forEach((way, at) => way.length && shape(map, "path", {
    class: at === line ? "way current" : "way", d: `M${way.map(place).join("L")}`,
  }));
  plot(map, points.map(([c, at]) => [c, ...place(at)]), 2);
  byId("scale").textContent = `north up, ${span < 2000 ? `${span.toFixed(0)} m` : `${(span / 1000).toFixed(1)} km`} across`;
}

// Setting up.

function setUpSlider() {
  const low = contacts.at(-1)?.score ?? 0, high = contacts[0]?.score ?? 0, bins = Array(80).fill(0);
  Object.assign(slider, { min: low, max: high });
  slider.value = data.threshold ?? contacts[FIRST_SHOWN - 1]?.score ?? low;
  const width = (high - low) / bins.length || 1;
  for (const c of contacts) bins[Math.min(Math.floor((c.score - low) / width), bins.length - 1)] += 1;
  bins.forEach((count, x) => {
    const height = Math.log1p(count) / Math.log1p(Math.max(...bins, 1));
    shape(byId("histogram"), "rect", { x, y: 1 - height, width: 0.8, height, "data-top": low + (x + 1) * width });
  });
}

document.onkeydown = (event) => {
  if (!chosen || event.ctrlKey || event.metaKey || event.altKey) return;
  const label = { a: "accept", r: "reject", u: "" }[event.key.toLowerCase()];
  const step = label ? 1 : { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (label === undefined && (!step || event.target.matches("input, select"))) return;
  event.preventDefault();
  if (label !== undefined) mark(chosen, label);
  if (step) choose(listed[listed.indexOf(chosen) + step] ?? chosen);
};
window.onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
window.onresize = draw;
slider.oninput = byId("filter").onchange = refresh;
byId("save").onclick = save;
byId("line").onchange = (event) => showLine(Number(event.target.value));
byId("scroller").onscroll = ({ target }) => {
  if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) extend(gallery.children.length + PAGE);
};
data.lines.forEach((each, at) => byId("line").add(new Option(each.name, at)));
for (const [rank, label] of JSON.parse(remembered((store) => store.getItem(data.key)) ?? "[]")) contacts[rank].label = label;
setUpSlider();
tally();
refresh();
