// Turns a point by a chain of quaternions, as skinning does.
vec3 rotated(vec4 q, vec3 v) {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

void main() {
    vec4 seed = unpackUnorm4x8(noise[THREAD]);
    vec3 point = seed.xyz - 0.5;
    for (int turn = 0; turn < int(turns); turn++) {
        vec4 bone = normalize(vec4(seed.yzw * 0.3 - 0.01 * turn, 1.0 + seed.x));
        point = mix(point, rotated(bone, point), 0.75) + 0.002 * bone.xyz;
    }
    result[THREAD] = packUnorm4x8(vec4(point * 0.5 + 0.5, length(point)));
}
