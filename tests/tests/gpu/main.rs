//! Command streams in, guest memory out. One file for each part of the GPU.

mod assembly;
mod caches;
mod compute;
mod console;
mod depth_exports;
mod embedding;
mod feature_sets;
mod gpu_driven;
mod hangs;
mod helpers;
mod hot_path;
mod images;
mod memory;
mod output_merger;
mod pixel_inputs;
mod pixel_outputs;
mod pixel_waves;
mod primitive_shaders;
mod queries;
mod rasteriser;
mod refusals;
mod special_units;
mod streamout;
mod surfaces;
mod wave_sync;
mod waves;
