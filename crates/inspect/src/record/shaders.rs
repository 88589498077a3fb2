//! The shaders of a draw, translated again for their listings and their resources.

use std::collections::hash_map::Entry;
use std::ops::Deref;
use std::sync::Arc;

use puck_hardware::registers::Registers;
use puck_recompiler::{Bindings, Guest, Kind, Options, Shader, Translation, translate, translate_listing};
use puck_vulkan::{Result, Vulkan, each_shader};
use rspirv::binary::Disassemble;
use rustc_hash::FxHashMap;

use crate::frame::{self, Frame};
use crate::listing::Code;

/// A translation, and its place in the frame's list.
pub(super) struct Variant {
    pub listed: usize,
    translation: Translation,
    /// The one with fast paths, if they are off. Only its plan tells which buffers the shader uses.
    fast: Option<Translation>,
}

/// A shader of one draw.
pub(super) struct Stage {
    pub name: &'static str,
    pub variant: Arc<Variant>,
    pub bindings: Bindings,
}

struct Linked(Arc<Variant>);

impl Deref for Linked {
    type Target = Translation;

    fn deref(&self) -> &Translation {
        &self.0.translation
    }
}

impl Variant {
    pub fn planned(&self) -> &Translation {
        self.fast.as_ref().unwrap_or(&self.translation)
    }

    fn bindings(&self, shader: &Shader, registers: &Registers, guest: &mut dyn Guest) -> Option<Bindings> {
        let (mut bindings, address) = (Bindings::default(), shader.address);
        let mut translations = [&self.translation].into_iter().chain(&self.fast);
        let fits = self.translation.matches_code(address, guest)
            && translations.all(|it| it.plan.evaluate(registers, address, guest, &mut bindings));
        fits.then_some(bindings)
    }
}

/// The shaders of one frame.
#[derive(Default)]
pub(super) struct Shaders {
    variants: FxHashMap<Shader, Vec<Arc<Variant>>>,
    /// By name, code and cause.
    refused: FxHashMap<(String, u32, String), usize>,
}

/// What it takes to translate a draw's shaders and list them.
struct Job<'a> {
    registers: &'a Registers,
    guest: &'a mut dyn Guest,
    options: Options,
    frame: &'a mut Frame,
    listings: bool,
}

impl Shaders {
    /// The places of a draw's shaders in the frame's list, and those of them that translate.
    pub fn of(
        &mut self,
        vulkan: &mut Vulkan,
        (registers, is_draw): (&Registers, bool),
        frame: &mut Frame,
        listings: bool,
    ) -> Result<(Vec<usize>, Vec<Stage>)> {
        let (options, mut listed, mut stages) = (vulkan.translation_options(), Vec::new(), Vec::new());
        vulkan.with_guest(|guest| {
            let mut job = Job { registers, guest, options, frame, listings };
            // The back end refuses such a draw too, and says why.
            let _ = each_shader(registers, is_draw, &options.enabled, |shader| {
                let stage = self.stage(&shader, &mut job);
                listed.push(stage.as_ref().map_or_else(|&refused| refused, |stage| stage.variant.listed));
                let linked = Linked(Arc::clone(&stage.as_ref().ok()?.variant));
                stages.extend(stage);
                Some(linked)
            });
        })?;
        // The pixel shader is translated before the stage that feeds it.
        listed.sort_by_key(|&shader| frame.shaders[shader].stage == "pixel");
        stages.sort_by_key(|stage| stage.name == "pixel");
        Ok((listed, stages))
    }

    /// A refused shader has only its place in the list.
    fn stage(&mut self, shader: &Shader, job: &mut Job<'_>) -> Result<Stage, usize> {
        let (name, variants) = (shader.state.stage.name(), self.variants.entry(shader.clone()).or_default());
        for variant in variants.iter().rev() {
            if let Some(bindings) = variant.bindings(shader, job.registers, job.guest) {
                return Ok(Stage { name, variant: Arc::clone(variant), bindings });
            }
        }
        let (code, mut ir) = (Code::of(shader, job.guest).0, String::new());
        let translation = match job.listings {
            true => translate_listing(shader, job.registers, job.guest, &job.options, &mut ir),
            false => translate(shader, job.registers, job.guest, &job.options),
        };
        let translation = translation.map_err(|refusal| {
            let form = format!("refused: {refusal}");
            match self.refused.entry((shader.name(), code.fingerprint(), form.clone())) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(job.list(shader, &code, form, (&ir, None))),
            }
        })?;
        let fast = Options { fast_paths: true, ..job.options };
        let fast =
            (fast != job.options).then(|| translate(shader, job.registers, job.guest, &fast).ok()).flatten();
        let listed = job.list(shader, &code, form(shader, &translation), (&ir, Some(&translation)));
        let variant = Arc::new(Variant { listed, translation, fast });
        variants.push(Arc::clone(&variant));
        let bindings = variant.bindings(shader, job.registers, job.guest).ok_or(listed)?;
        Ok(Stage { name, variant, bindings })
    }
}

impl Job<'_> {
    fn list(
        &mut self,
        shader: &Shader,
        code: &Code,
        form: String,
        (ir, translation): (&str, Option<&Translation>),
    ) -> usize {
        let (name, stage) = (shader.name(), shader.state.stage.name().to_owned());
        let mut listed = frame::Shader { name, stage, hash: code.fingerprint(), form, ..Default::default() };
        if self.listings {
            let (store, mut assembly) = (&mut self.frame.store, Vec::new());
            listed.assembly = code.list(&mut assembly).ok().map(|()| store.put(&assembly));
            listed.ir = Some(store.put(ir.as_bytes()));
            listed.spirv = translation.map(|translation| store.put(spirv(translation).as_bytes()));
        }
        self.frame.shaders.push(listed);
        self.frame.shaders.len() - 1
    }
}

fn form(shader: &Shader, translation: &Translation) -> String {
    let host = match translation.kind {
        Kind::Vertex => "a vertex shader",
        Kind::Pixel => "a fragment shader",
        Kind::Mesh { .. } => "a mesh shader",
        Kind::Workgroups(_) => "a compute shader, whose exports a vertex shader draws",
        _ => "a compute shader",
    };
    let (instructions, words) = (translation.instructions, translation.spirv.len());
    format!(
        "wave{}, {instructions} instructions; runs as {host}, {words} words",
        if shader.state.wave64 { 64 } else { 32 }
    )
}

fn spirv(translation: &Translation) -> String {
    let text = rspirv::dr::load_words(&translation.spirv)
        .map_or_else(|error| format!("; {error}"), |it| it.disassemble());
    match &translation.kind {
        Kind::Workgroups(workgroups) => format!("{text}\n\n; the vertex shader\n{}", spirv(&workgroups.pull)),
        _ => text,
    }
}
