//! The guest GPU address space.
