//! What the recompiler decides and refuses, with no GPU. What its modules compute is tested end to end.

mod barriers;
mod case;
mod hostile;
mod modules;
mod plans;
mod refusals;
mod short_forms;
mod wave_modes;
