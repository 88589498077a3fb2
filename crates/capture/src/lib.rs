//! Scenes and captures: read, write, replay.
