//! RDNA instruction decoding and disassembly.
