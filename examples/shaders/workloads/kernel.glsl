// What every compute workload starts with. Each buffer is there as dwords and as vectors.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Noise { uint noise[]; };
layout(binding = 0) readonly buffer Noise4 { uvec4 noise4[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
layout(binding = 1) writeonly buffer Result4 { uvec4 result4[]; };
#define THREAD gl_GlobalInvocationID.x
#define LOCAL gl_LocalInvocationIndex
