//! Getting shaders compiled before they are needed.

use puck_capture::{Input, Position};

use crate::{Compiling, Config, Error, Gpu, Replay, ReplayError, Report};

impl Gpu {
    /// Waits until nothing is left to compile in the background, and the cache is written. A loading screen can
    /// call this to have all pipelines of earlier runs ready.
    pub fn finish_compiling(&self) -> Result<(), Error> {
        let workers = self.engine()?.workers();
        workers.wait();
        Ok(())
    }
}

/// Runs `input` on a GPU of its own, so that [`Config::cache`] has its translations and its optimised pipelines.
/// They serve runs with the same settings on the same device. The guest is the input's.
pub fn warm_cache(config: Config, input: &Input) -> Result<Report, ReplayError> {
    let failed = |error| ReplayError::Step { place: input.place(Position::File), error };
    let folder = config.cache.as_ref().ok_or(Error::NoCache).map_err(failed)?;
    // A running GPU only warns of this, and goes on.
    let writable = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    writable.map_err(|cause| failed(Error::Cache { path: folder.clone(), cause: cause.into() }))?;
    let compiling = Compiling { link: Some(false), ..config.compiling };
    let gpu = Gpu::new(Config { guest: input.guest(), compiling, ..config }).map_err(failed)?;
    Replay::new(&gpu, input).finish()?;
    Ok(gpu.report())
}
