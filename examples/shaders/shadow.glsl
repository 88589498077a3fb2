// The depth of the solids as the sun sees them.

void main() {
#ifdef VERTEX
    gl_Position = vec4(seen_from_sun(this_vertex().place), 1);
#endif
}
