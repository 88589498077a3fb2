// An object in the G-buffer or in a shadow map. `draw` is the first object and the view.
layout(constant_id = 0) const uint VARIANT = 0;

#ifdef VERTEX
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 coordinates;
#define VARYING out
#else
#define VARYING in
#endif
#ifndef SHADOW
layout(location = 0) VARYING vec3 world;
layout(location = 1) VARYING vec3 facing;
layout(location = 2) VARYING vec2 uv;
layout(location = 3) flat VARYING vec3 tint;
layout(location = 4) flat VARYING uint material;
#endif

#ifdef VERTEX
void main() {
    Object object = objects[draw.x + gl_InstanceIndex];
    float angle = object.tint.w * (1.0 + 0.2 * time), c = cos(angle), s = sin(angle);
    mat3 turn = mat3(c, 0, s, 0, 1, 0, -s, 0, c);
    vec3 at = object.place.xyz + turn * position * object.place.w;
    if (VARIANT % 4 == 1) at.x += 0.05 * sin(2.0 * time + at.z) * position.y;
    gl_Position = views[draw.y] * vec4(at, 1);
#ifndef SHADOW
    world = at;
    facing = turn * normal;
    uv = coordinates * (VARIANT % 4 == 2 ? 2.0 : 1.0) + (VARIANT % 4 == 3 ? 0.05 * time : 0.0);
    tint = object.tint.rgb;
    material = object.material;
#endif
}
#else
layout(set = 1, binding = 0) uniform texture2D textures[TEXTURES];
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 packed_normal;
layout(location = 2) out vec4 surface;

vec4 look_up(uint index, vec2 at) {
#ifdef BINDLESS
    return texture(nonuniformEXT(sampler2D(textures[nonuniformEXT(index % TEXTURES)], repeating)), at);
#else
    vec2 dx = dFdx(at), dy = dFdy(at);
    vec4 texel = vec4(0);
#define TEXTURE(n) if (index % TEXTURES == n) texel = textureGrad(sampler2D(textures[n], repeating), at, dx, dy);
    EACH_TEXTURE
    return texel;
#endif
}

void main() {
    const uint FEATURES = VARIANT / 4;
    vec4 base = look_up(material, uv);
    vec3 n = normalize(facing);
    if ((FEATURES & 1) != 0) {
        vec2 slope = look_up(material + 1, uv).xy - 0.5;
        vec3 tangent = normalize(cross(vec3(0.01, 1, 0.02), n));
        n = normalize(n + 0.6 * (slope.x * tangent + slope.y * cross(n, tangent)));
    }
    if ((FEATURES & 2) != 0) base.rgb *= 0.6 + 0.8 * look_up(material + 2, 0.25 * world.xz).rgb;
    if ((FEATURES & 12) == 12 && base.a < 0.3) discard;
    // No two materials have the same constants, so none shares its code with another.
    float seed = fract(float(VARIANT) * 0.618034);
    albedo = vec4(base.rgb * tint, 1);
    packed_normal = vec4(0.5 + 0.5 * n, 0);
    surface = vec4(0.35 + 0.6 * seed * base.a, VARIANT % 5 == 0, VARIANT % 11 == 3 ? base.a * base.a : 0.0, 0);
}
#endif
