/* Draws one frame with WebGL 2: bodies as points, a 2-D field as a surface, a 3-D one as slices. */
/* global Camera, RAMPS, SHADERS */
/* exported Scene */

/* While the camera moves, about so many points are drawn. A vertex's stride ends at 255 bytes. */
const MOVING_POINTS = 100000, LONGEST_SKIP = 15, SETTLE_MILLISECONDS = 300;

/* Of `measure` over up to a few thousand bodies. It gets the index of each one's first value. */
function quantile(values, share, measure) {
  const found = [], skip = 4 * Math.ceil(values.length / 4 / 4000);
  for (let at = 0; at < values.length; at += skip)
    if (Number.isFinite(values[at])) found.push(measure(at));
  return Float64Array.from(found).sort()[Math.round(share * (found.length - 1))] || 0;
}

/* The centre and the radius of most bodies, so that a few that escape do not shrink the rest. */
function sphereOf(values) {
  const centre = [0, 1, 2].map(k => quantile(values, 0.5, at => values[at + k]));
  const distance = at => Math.hypot(...centre.map((middle, k) => values[at + k] - middle));
  return [...centre, quantile(values, values.length > 400 ? 0.85 : 1, distance) || 1];
}

function rangeOf(frame, values) {
  if (frame.kind === "bodies") return [0, quantile(values, 0.99, at => values[at + 3]) || 1];
  let low = Infinity, high = -Infinity;
  for (const value of values)
    if (Number.isFinite(value)) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  if (frame.command === "wave") low = -(high = Math.max(high, -low));
  if (low < high) return [low, high];
  const level = Number.isFinite(low) ? low : 0, margin = Math.abs(level) || 1;
  return [level - margin, level + margin];
}

class Scene {
  constructor(canvas, gl) {
    Object.assign(this, {canvas, gl, cut: [0.5, 0.5, 0.5], holdsScale: false});
    this.camera = new Camera(canvas, () => this.move());
    this.prepare();
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("webglcontextlost", event => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.prepare();
      if (this.frame) this.show(this.frame, this.values);
    });
  }

  prepare() {
    const gl = this.gl;
    this.programs = {};
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bindTexture(gl.TEXTURE_3D, gl.createTexture());
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
      gl.texParameteri(gl.TEXTURE_3D, filter, gl.NEAREST);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_COLOR);
    gl.clearColor(0.043, 0.055, 0.078, 1);
  }

  /* Makes a program the current one, and returns a function that finds its uniforms. */
  use(name) {
    const gl = this.gl;
    if (!this.programs[name]) {
      const program = this.programs[name] = gl.createProgram();
      [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((kind, i) => {
        const shader = gl.createShader(kind);
        gl.shaderSource(shader, SHADERS[name][i]);
        gl.compileShader(shader);
        gl.attachShader(program, shader);
      });
      gl.linkProgram(program);
      if (!gl.getProgramParameter(program, gl.LINK_STATUS))
        throw new Error(`${name}: ${gl.getProgramInfoLog(program)}`);
    }
    gl.useProgram(this.programs[name]);
    return uniform => gl.getUniformLocation(this.programs[name], uniform);
  }

  show(frame, values) {
    const gl = this.gl, alike = this.frame && this.frame.kind === frame.kind;
    Object.assign(this, {frame, values});
    if (!alike || !this.holdsScale) this.range = rangeOf(frame, values);
    if (frame.kind === "bodies") {
      this.ramp = RAMPS.speed;
      if (!alike) this.sphere = sphereOf(values);
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    } else {
      this.ramp = frame.command === "wave" ? RAMPS.diverging : RAMPS.sequential;
      const [across, down, deep = 1] = [...frame.shape].reverse();
      gl.texImage3D(gl.TEXTURE_3D, 0, gl.R32F, across, down, deep, 0, gl.RED, gl.FLOAT, values);
    }
    this.redraw();
  }

  reset() {
    this.camera.reset();
    if (this.frame && this.frame.kind === "bodies") this.sphere = sphereOf(this.values);
    this.redraw();
  }

  move() {
    clearTimeout(this.moving);
    this.moving = setTimeout(() => {
      this.moving = 0;
      this.redraw();
    }, SETTLE_MILLISECONDS);
    this.redraw();
  }

  /* Nothing is drawn while nothing changes. */
  redraw() {
    if (this.asked || !this.frame) return;
    this.asked = requestAnimationFrame(() => {
      this.asked = 0;
      if (!this.gl.isContextLost()) this.draw();
    });
  }

  draw() {
    const {gl, canvas, frame} = this, bodies = frame.kind === "bodies";
    const width = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
    const height = Math.max(1, Math.round(canvas.clientHeight * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(bodies ? gl.BLEND : gl.DEPTH_TEST);
    gl.disable(bodies ? gl.DEPTH_TEST : gl.BLEND);
    const uniform = this.use(bodies ? "points" : frame.shape.length === 2 ? "surface" : "slices");
    gl.uniformMatrix4fv(uniform("camera"), false, this.camera.matrix(width / height));
    gl.uniform3fv(uniform("ramp"), this.ramp.flat().map(part => part / 255));
    gl.uniform2fv(uniform("range"), this.range);
    canvas.dataset.drawn = bodies ? this.drawBodies(uniform) : this.drawField(uniform);
  }

  /* These two return how many points or bins they drew. */
  drawBodies(uniform) {
    const gl = this.gl, all = this.values.length / 4;
    const skip = this.moving ? Math.min(LONGEST_SKIP, Math.ceil(all / MOVING_POINTS)) : 1;
    const count = Math.floor(all / skip);
    const pixels = Math.min(9, Math.max(1.5, 24 / Math.pow(count, 0.25))) * devicePixelRatio;
    gl.uniform4fv(uniform("sphere"), this.sphere);
    gl.uniform2f(uniform("mark"), pixels, Math.min(1, Math.pow(20000 / count, 0.6)));
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 4, gl.FLOAT, false, 16 * skip, 0);
    gl.drawArrays(gl.POINTS, 0, count);
    gl.disableVertexAttribArray(0);
    return count;
  }

  drawField(uniform) {
    const gl = this.gl, {shape, cells, spacing} = this.frame;
    const sides = cells.map((count, axis) => count * spacing[axis]).reverse();
    const [x, y, z = 0] = sides.map(side => 1.25 * side / Math.hypot(...sides));
    gl.uniform3f(uniform("size"), x, y, z);
    gl.uniform3fv(uniform("cut"), [...this.cut].reverse());
    const squares = shape.length === 3 ? 3 : Math.max(1, shape[0] - 1) * Math.max(1, shape[1] - 1);
    gl.drawArrays(gl.TRIANGLES, 0, 6 * squares);
    return this.values.length;
  }
}
