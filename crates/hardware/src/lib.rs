//! RDNA registers, descriptors, formats and tiling as typed tables.
