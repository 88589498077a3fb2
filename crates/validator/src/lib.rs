//! Holds SPIR-V and draw state against the enabled device features.
