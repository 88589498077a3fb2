//! What a host device supports, and what was enabled on it.
