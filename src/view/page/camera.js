/* A camera that orbits a point, and can fly. The scene has a radius of about 1, and z is up. */
/* exported Camera */

class Camera {
  /* `moved` is called after each move by the user. */
  constructor(canvas, moved) {
    this.reset();
    canvas.addEventListener("pointerdown", event => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", event => {
      if (!event.buttons) return;
      const across = event.movementX / canvas.clientHeight;
      const down = event.movementY / canvas.clientHeight;
      if (event.shiftKey || event.buttons > 1) this.fly([-across, down, 0]);
      else this.orbit(-3 * across, 3 * down);
      moved();
    });
    canvas.addEventListener("wheel", event => {
      event.preventDefault();
      const zoomed = this.distance * Math.pow(1.15, Math.sign(event.deltaY));
      this.distance = Math.min(1e4, Math.max(1e-4, zoomed));
      moved();
    }, {passive: false});
    canvas.addEventListener("keydown", event => {
      const way = {
        KeyD: [1, 0, 0], KeyA: [-1, 0, 0], KeyE: [0, 1, 0], KeyQ: [0, -1, 0],
        KeyS: [0, 0, 1], KeyW: [0, 0, -1],
      }[event.code];
      if (!way || event.ctrlKey || event.metaKey || event.altKey) return;
      this.fly(way.map(part => 0.03 * part));
      moved();
    });
  }

  reset() {
    Object.assign(this, {target: [0, 0, 0], distance: 3.2, turn: -1.1, tilt: 0.6});
  }

  orbit(turn, tilt) {
    this.turn += turn;
    this.tilt = Math.min(Math.PI / 2, Math.max(-Math.PI / 2, this.tilt + tilt));
  }

  /* To the right, upwards and backwards, as the camera sees it. */
  axes() {
    const c = Math.cos(this.turn), s = Math.sin(this.turn);
    const level = Math.cos(this.tilt), rise = Math.sin(this.tilt);
    return [[-s, c, 0], [-rise * c, -rise * s, level], [level * c, level * s, rise]];
  }

  /* Along those axes, in units of the distance. */
  fly(way) {
    this.axes().forEach((axis, i) => {
      this.target = this.target.map((at, k) => at + this.distance * way[i] * axis[k]);
    });
  }

  /* From the scene to clip space, by columns. There is no far plane. */
  matrix(aspect) {
    const [right, up, back] = this.axes().map(axis =>
      [...axis, -axis.reduce((sum, part, k) => sum + part * this.target[k], 0)]);
    back[3] -= this.distance;
    const focus = 2.4, near = this.distance / 100;
    return [0, 1, 2, 3].flatMap(k =>
      [focus / aspect * right[k], focus * up[k], -back[k] - (k === 3 ? 2 * near : 0), -back[k]]);
  }
}
