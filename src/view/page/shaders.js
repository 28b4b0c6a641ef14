/* The WebGL programs, and their colours. */
/* exported RAMPS, SHADERS */

/* Five colours each, from low to high. The one for speeds stays bright on a dark sky. */
const RAMPS = {
  speed: [[70, 110, 255], [110, 190, 255], [235, 235, 235], [255, 200, 90], [255, 110, 50]],
  sequential: [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]],
  diverging: [[33, 102, 172], [120, 180, 215], [235, 235, 235], [240, 150, 115], [178, 24, 43]],
};

const SHADER_HEAD = `#version 300 es
  precision highp float;
  precision highp int;
  precision highp sampler3D;
  uniform mat4 camera;
  uniform vec3 ramp[5];
  uniform vec2 range;
  uniform vec3 size; // half of a field's box, along its last axis first
  uniform sampler3D field;
  float share(float value) {
    return clamp((value - range.x) / (range.y - range.x), 0.0, 1.0);
  }
  vec3 colour(float share) {
    int i = min(3, int(4.0 * share));
    return mix(ramp[i], ramp[i + 1], 4.0 * share - float(i));
  }
  ivec2 corner(int vertex) { // of two triangles that make a square
    return ivec2(0x32 >> vertex % 6 & 1, 0x2c >> vertex % 6 & 1);
  }`;

/* The vertex shader, and the fragment shader. */
const SHADERS = {
  points: [`${SHADER_HEAD}
    uniform vec4 sphere;
    uniform vec2 mark; // pixels, and brightness
    layout(location = 0) in vec4 body;
    out vec3 light;
    void main() {
      bool gone = !(abs(body.x) < 3e38);
      gl_Position = gone ? vec4(2, 2, 2, 1) : camera * vec4((body.xyz - sphere.xyz) / sphere.w, 1);
      gl_PointSize = mark.x;
      light = mark.y * colour(share(body.w));
    }`, `${SHADER_HEAD}
    in vec3 light;
    out vec4 pixel;
    void main() {
      pixel = vec4(light * smoothstep(0.7, 0.3, length(gl_PointCoord - 0.5)), 1);
    }`],

  surface: [`${SHADER_HEAD}
    out float level, shade;
    float at(ivec2 bin) {
      return share(texelFetch(field, ivec3(clamp(bin, ivec2(0), textureSize(field, 0).xy - 1), 0),
                              0).r);
    }
    void main() {
      ivec2 squares = max(ivec2(1), textureSize(field, 0).xy - 1);
      int square = gl_VertexID / 6;
      ivec2 bin = ivec2(square % squares.x, square / squares.x) + corner(gl_VertexID);
      const float height = 0.5;
      level = at(bin);
      vec2 pitch = 2.0 * size.xy / vec2(squares);
      vec2 slope = height * vec2(at(bin + ivec2(1, 0)) - at(bin - ivec2(1, 0)),
                                 at(bin + ivec2(0, 1)) - at(bin - ivec2(0, 1))) / (2.0 * pitch);
      shade = 0.72 + 0.3 * dot(normalize(vec3(-slope, 1)), normalize(vec3(-1, -1, 2)));
      gl_Position = camera * vec4(vec2(bin) * pitch - size.xy, height * (level - 0.4), 1);
    }`, `${SHADER_HEAD}
    in float level, shade;
    out vec4 pixel;
    void main() {
      pixel = vec4(shade * colour(level), 1);
    }`],

  slices: [`${SHADER_HEAD}
    uniform vec3 cut;
    out vec3 place;
    out float shade;
    void main() {
      int axis = gl_VertexID / 6;
      vec2 along = vec2(corner(gl_VertexID));
      place = axis == 0 ? vec3(cut.x, along) : axis == 1 ? vec3(along.x, cut.y, along.y)
                                                         : vec3(along, cut.z);
      shade = 0.8 + 0.1 * float(axis);
      gl_Position = camera * vec4((2.0 * place - 1.0) * size, 1);
    }`, `${SHADER_HEAD}
    in vec3 place;
    in float shade;
    out vec4 pixel;
    void main() {
      ivec3 bins = textureSize(field, 0);
      ivec3 bin = clamp(ivec3(place * vec3(bins)), ivec3(0), bins - 1);
      pixel = vec4(shade * colour(share(texelFetch(field, bin, 0).r)), 1);
    }`],
};
