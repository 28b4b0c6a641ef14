/* Joins a scene to its controls, and to its frames: those of `watch`, or those in a report. */
/* global Scene, sayNumber, showMessage, showPanels */

const POLL_MILLISECONDS = 1000, PLAY_MILLISECONDS = 150;

const NO_WEBGL = "This browser has no WebGL 2, so the run cannot be drawn. Turn on its graphics " +
  "acceleration, or use a current Firefox, Chrome or Safari.";
const NO_SERVER = "watch does not answer. If it has ended, start it again and open its new " +
  "address; else check the ssh tunnel.";

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

function countValues(frame) {
  return frame.kind === "field" ? frame.shape.reduce((a, b) => a * b) : frame.bytes / 4;
}

function describe(frame) {
  const shown = frame.kind === "field" ? frame.shape.join(" × ") : String(frame.bytes / 16);
  const all = frame.kind === "field" ? frame.cells.join(" × ") : String(frame.total);
  const what = frame.kind === "field" ? (shown === all ? `${all} cells` : `${all} in ${shown} bins`)
    : shown === all ? `${all} bodies` : `${shown} of ${all} bodies`;
  return `time ${sayNumber(frame.time)}, step ${frame.step}; ${what}`;
}

class Viewer {
  /* `load` gives a frame's bytes, of which there may be none. */
  constructor(root, load) {
    Object.assign(this, {load, frames: [], follows: true, find: name => root.querySelector(name)});
    this.slider = this.find(".time");
    this.slider.oninput = () => this.choose(Number(this.slider.value));
    this.find(".play").onclick = () => this.play();
    this.find(".reset").onclick = () => this.scene.reset();
    this.find(".hold").onchange = event => {
      this.scene.holdsScale = event.target.checked;
      this.shown = null;
      this.update();
    };
    root.querySelectorAll(".slices input").forEach((input, axis) => {
      input.oninput = () => {
        this.scene.cut[axis] = Number(input.value);
        this.scene.redraw();
      };
    });
  }

  /* At its right end the slider follows the run. Elsewhere it keeps to its time. */
  setFrames(frames) {
    this.frames = frames;
    if (frames.length && this.scene === undefined) {
      const canvas = this.find("canvas");
      const gl = canvas.getContext("webgl2", {antialias: false, preserveDrawingBuffer: true});
      this.scene = gl && new Scene(canvas, gl);
      showMessage(this.find(".trouble"), gl ? "" : NO_WEBGL);
    }
    this.find(".stage").hidden = !frames.length || !this.scene;
    if (!frames.length || !this.scene) return;
    const later = this.follows ? -1 : frames.findIndex(frame => frame.time >= this.wanted.time);
    this.slider.max = frames.length - 1;
    this.choose(later < 0 ? frames.length - 1 : later);
  }

  choose(index) {
    this.slider.value = index;
    this.follows = index === this.frames.length - 1;
    this.wanted = this.frames[index];
    return this.update();
  }

  /* One frame is on its way at a time, so a slow line skips frames and does not fall behind. */
  async update() {
    const frame = this.wanted;
    if (this.loading || (this.shown && this.shown.id === frame.id)) return;
    this.loading = true;
    const bytes = await this.load(frame).catch(() => new ArrayBuffer(0));
    this.loading = false;
    if (bytes.byteLength === 4 * countValues(frame)) this.show(frame, new Float32Array(bytes));
    if (this.wanted.id !== frame.id) await this.update();
  }

  show(frame, values) {
    const scene = this.scene, speed = frame.kind === "bodies" ? "speed " : "";
    this.shown = frame;
    scene.show(frame, values);
    this.find(".caption").textContent = describe(frame);
    this.find(".slices").hidden = frame.kind !== "field" || frame.shape.length !== 3;
    this.find(".low").textContent = speed + sayNumber(scene.range[0]);
    this.find(".high").textContent = sayNumber(scene.range[1]);
    this.find(".ramp").style.background =
      `linear-gradient(to right, ${scene.ramp.map(colour => `rgb(${colour})`)})`;
  }

  async play() {
    const button = this.find(".play"), turn = this.playing = this.playing ? null : {};
    button.textContent = turn ? "Pause" : "Play";
    if (turn && this.follows) await this.choose(0);
    while (turn && this.playing === turn) {
      await pause(PLAY_MILLISECONDS);
      if (this.playing !== turn) return;
      if (this.follows || !this.frames.length) this.play();
      else await this.choose(Number(this.slider.value) + 1);
    }
  }
}

async function follow(root) {
  const viewer = new Viewer(root, async frame => (await fetch(`frame/${frame.id}`)).arrayBuffer());
  for (;;) {
    const asked = performance.now();
    const state = await fetch("state").then(reply => reply.json()).catch(() => null);
    if (state) {
      showPanels(root, state);
      viewer.setFrames(state.frames || []);
    } else {
      showMessage(root.querySelector(".status"), NO_SERVER);
    }
    // A long table or queue takes the server a while, and its host is usually a shared one.
    await pause(Math.max(POLL_MILLISECONDS, Math.min(1e4, 4 * (performance.now() - asked))));
  }
}

function showStored(root) {
  const nodes = [...root.querySelectorAll("data")];
  const frames = nodes.map(node => ({...JSON.parse(node.value), node}));
  new Viewer(root, async frame => {
    const text = atob(frame.node.textContent), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes.buffer;
  }).setFrames(frames);
}

for (const root of document.querySelectorAll(".view"))
  ("stored" in root.dataset ? showStored : follow)(root);
