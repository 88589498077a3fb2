//! RDNA shaders to SPIR-V.
