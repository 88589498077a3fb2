// Places each column on a hexagonal grid. W is how brightly its edges burn.

layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Field { vec4 columns[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    vec2 cell = vec2(index % SIDE, index / SIDE) - vec2(SIDE / 2, SIDE - 12);
    vec2 place = vec2((cell.x + 0.5 * mod(cell.y, 2.0)) * sqrt(3.0), cell.y * 1.5) * 0.5;
    float radius = length(place);
    float wave = -cos(radius * 0.95 - time * 2.0);
    float height = wave * 1.1 / (1.0 + 0.09 * radius) + hash(index) * (0.12 + 0.03 * radius);
    height += 0.012 * max(-place.y - 6.0, 0.0) * max(-place.y - 6.0, 0.0);
    float burn = smoothstep(0.35, 1.0, -wave) * (0.25 + hash(index + 7919u) * hash(index + 104729u) * 2.0);
    columns[index] = vec4(place.x, height, place.y, burn);
}
