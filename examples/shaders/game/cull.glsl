// Appends a draw to its batch for each prop in the camera's view. `draw` is the first prop, their number,
// and the indices and vertices of a mesh.
layout(local_size_x = 64) in;
struct Command { uint indices, instances, first_index, first_vertex, first_instance; };
layout(binding = 2) writeonly buffer Commands { Command commands[]; };
layout(binding = 3) buffer Counts { uint counts[]; };

void main() {
    if (gl_GlobalInvocationID.x >= draw.y) return;
    uint index = draw.x + gl_GlobalInvocationID.x;
    Object object = objects[index];
    mat4 rows = transpose(views[0]);
    vec4 planes[5] = { rows[3] + rows[0], rows[3] - rows[0], rows[3] + rows[1], rows[3] - rows[1], rows[2] };
    for (int i = 0; i < 5; i++) {
        if (dot(planes[i], vec4(object.place.xyz, 1)) < -2.0 * object.place.w * length(planes[i].xyz)) return;
    }
    uint slot = object.batch * BATCH_ROOM + atomicAdd(counts[object.batch], 1);
    commands[slot] = Command(draw.z, 1, 0, object.mesh * draw.w, index);
}
