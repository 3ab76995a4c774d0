// Draws a film's frames on a canvas. Users' names reach the page only as text.

const WIDTH = 960, HEIGHT = 480, LEFT = 76, BOTTOM = 46, EDGE = 10, FRAME_MS = 120;

function colorOf(id) {
  return id < 0 ? "#98a2b3" : PALETTE[id % PALETTE.length];
}

function ticks({ low, size }) {
  const power = 10 ** Math.floor(Math.log10(size / 5));
  const step = power * [1, 2, 5, 10].find((factor) => size / (factor * power) <= 8);
  const first = Math.ceil(low / step);
  return Array.from({ length: 9 }, (_, n) => (first + n) * step).filter((v) => v <= low + size);
}

function drawAxes(pen, film, x, y, toX, toY) {
  const label = (value) => String(Number(value.toPrecision(12)));
  const place = (axis, value) => ((value - axis.low) / axis.size) * film.grid;
  pen.fillStyle = "#667085";
  pen.strokeStyle = "#e4e7ec";
  pen.lineWidth = 1;
  pen.beginPath();
  pen.textAlign = "center";
  for (const value of ticks(x)) {
    const at = toX(place(x, value));
    pen.moveTo(at, EDGE);
    pen.lineTo(at, HEIGHT - BOTTOM);
    pen.fillText(label(value), at, HEIGHT - BOTTOM + 12);
  }
  pen.fillText(x.name, (LEFT + WIDTH) / 2, HEIGHT - 10);
  pen.textAlign = "right";
  for (const value of ticks(y)) {
    const at = toY(place(y, value));
    pen.moveTo(LEFT, at);
    pen.lineTo(WIDTH - EDGE, at);
    pen.fillText(label(value), LEFT - 6, at, LEFT - 24);
  }
  pen.stroke();
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.textAlign = "center";
  pen.fillText(y.name, -(HEIGHT - BOTTOM) / 2, 8);
  pen.restore();
}

// The outline lies two radii from the center.
function drawCluster(pen, [id, , center, radii, tilt], x, y, isTilted, toX, toY) {
  const correlation = x === y ? 1 : isTilted ? tilt : 0;
  const rest = Math.sqrt(Math.max(0, 1 - correlation ** 2));
  pen.beginPath();
  for (let step = 0; step <= 48; step++) {
    const cos = Math.cos((step * Math.PI) / 24), sin = Math.sin((step * Math.PI) / 24);
    pen.lineTo(
      toX(center[x] + 2 * radii[x] * cos),
      toY(center[y] + 2 * radii[y] * (correlation * cos + rest * sin)),
    );
  }
  pen.strokeStyle = pen.fillStyle = colorOf(id);
  pen.lineWidth = 1.5;
  pen.stroke();
  pen.fillText(id, toX(center[x]), toY(center[y] + 2 * radii[y]) - 9);
}

function draw(pen, film, frame, x, y) {
  const toX = (value) => LEFT + (value / film.grid) * (WIDTH - LEFT - EDGE);
  const toY = (value) => HEIGHT - BOTTOM - (value / film.grid) * (HEIGHT - BOTTOM - EDGE);
  pen.setTransform(2, 0, 0, 2, 0, 0);
  pen.clearRect(0, 0, WIDTH, HEIGHT);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxes(pen, film, film.axes[x], film.axes[y], toX, toY);
  pen.save();
  pen.beginPath();
  pen.rect(LEFT, 0, WIDTH, HEIGHT - BOTTOM);
  pen.clip();
  pen.globalAlpha = 0.7;
  frame.points.forEach((point, at) => {
    pen.fillStyle = colorOf(frame.ids[at]);
    pen.beginPath();
    pen.arc(toX(point[x]), toY(point[y]), 2.6, 0, 2 * Math.PI);
    pen.fill();
  });
  pen.globalAlpha = 1;
  pen.font = "bold 13px system-ui, sans-serif";
  pen.textAlign = "center";
  const isTilted = film.hasComponents && x + y === 1;
  for (const cluster of frame.clusters) drawCluster(pen, cluster, x, y, isTilted, toX, toY);
  pen.restore();
}

function setUp(panel, film) {
  const find = (selector) => panel.querySelector(selector);
  const slider = find(".slider"), button = find(".play"), across = find(".x"), up = find(".y");
  let timer = null;

  function show() {
    const frame = film.frames[slider.value];
    draw(find("canvas").getContext("2d"), film, frame, across.selectedIndex, up.selectedIndex);
    const count = frame.clusters.length, time = frame.time && `, ${frame.time} UTC`;
    find("output").textContent =
      `Offset ${frame.offset.toLocaleString("en")}${time}: ${count} cluster${count === 1 ? "" : "s"}`;
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function play() {
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.stepUp();
      show();
      if (slider.value === slider.max) pause();
    }, FRAME_MS);
  }

  for (const list of [across, up]) list.append(...film.axes.map((axis) => new Option(axis.name)));
  up.selectedIndex = Math.min(1, film.axes.length - 1);
  slider.max = film.frames.length - 1;
  slider.value = slider.max;
  slider.oninput = across.onchange = up.onchange = show;
  button.onclick = () => (timer ? pause() : play());
  for (const row of panel.querySelectorAll("[data-offset]")) {
    row.onclick = () => {
      slider.value = film.frames.findIndex((frame) => frame.offset >= Number(row.dataset.offset));
      show();
      find("canvas").scrollIntoView({ block: "nearest", behavior: "smooth" });
    };
  }
  show();
}

const panels = [...document.querySelectorAll(".film")];
panels.forEach((panel, at) => setUp(panel, FILMS[at]));
document.querySelector("#partition")?.addEventListener("change", ({ target }) => {
  panels.forEach((panel, at) => (panel.hidden = at !== target.selectedIndex));
});
