//! End-to-end tests, and the builders they are written with.
