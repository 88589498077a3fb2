// Fills a buffer with the same words on every device.
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Noise { uint noise[]; };

void main() {
    for (uint at = gl_GlobalInvocationID.x; at < noise.length(); at += 256 * gl_NumWorkGroups.x) {
        noise[at] = scramble(at + 1);
    }
}
