// Reads and writes 16 bytes a thread.
void main() {
    result4[THREAD] = noise4[THREAD] + THREAD;
}
