// Translucent layers, which leave the shader little to do.
#ifdef FRAGMENT
void main() {
    color = vec4(uv, fract(layer * 0.375), 0.25);
}
#endif
