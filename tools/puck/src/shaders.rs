//! Finding and translating the shaders of an input, with no GPU.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use puck_capture::Input;
use puck_features::Enabled;
use puck_gpu::{Report, Work, survey};
use puck_hardware::registers::Registers;
use puck_memory::AddressSpace;
use puck_recompiler::{Bindings, Options, Refusal, Shader, Translation, translate, translate_listing};
use puck_vulkan::{Plain, each_shader};

/// A shader, and the state in which a draw or a dispatch runs it.
pub struct Use<'a> {
    pub shader: Shader,
    pub work: Work,
    pub registers: &'a Registers,
    pub memory: &'a AddressSpace,
}

impl Use<'_> {
    /// Translates the shader from scratch.
    pub fn translate(&self, options: &Options) -> Result<Translation, Refusal> {
        translate(&self.shader, self.registers, &mut Plain(self.memory), options)
    }

    /// The IR before and after lowering, as far as the translation gets.
    pub fn listing(&self, options: &Options) -> String {
        let mut text = String::new();
        let _ = translate_listing(&self.shader, self.registers, &mut Plain(self.memory), options, &mut text);
        text
    }

    /// What `translation` would be given here, if it fits.
    pub fn bindings(&self, translation: &Translation) -> Option<Bindings> {
        let (address, memory, mut bindings) =
            (self.shader.address, &mut Plain(self.memory), Bindings::default());
        let fits = translation.matches_code(address, memory)
            && translation.plan.evaluate(self.registers, address, memory, &mut bindings);
        fits.then_some(bindings)
    }
}

/// What stood in the way of looking at every shader.
#[derive(Default)]
pub struct Troubles {
    said: HashSet<String>,
    packets: Report,
}

impl Troubles {
    /// Prints a trouble, unless it has been printed.
    pub fn add(&mut self, trouble: impl ToString) {
        let trouble = trouble.to_string();
        if !self.said.contains(&trouble) {
            crate::output::note(&trouble);
            self.said.insert(trouble);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.said.is_empty() && self.packets.is_clean()
    }
}

/// Shows `visit` every use of a shader. It returns the translation, as for [`each_shader`].
pub fn each_use(
    input: &Input,
    enabled: &Enabled,
    mut visit: impl FnMut(&Use<'_>, &mut Troubles) -> Option<Rc<Translation>>,
) -> Result<Troubles> {
    let mut troubles = Troubles::default();
    let packets = survey(input, |work, registers, memory| {
        let visit = |shader| visit(&Use { shader, work, registers, memory }, &mut troubles);
        if let Err(error) = each_shader(registers, !matches!(work, Work::Dispatch(_)), enabled, visit) {
            troubles.add(error);
        }
    })?;
    Ok(Troubles { packets, ..troubles })
}

/// The translations so far. A shader has one for each set of descriptors that it is specialised on.
pub struct Translator {
    pub options: Options,
    known: HashMap<Shader, Vec<Rc<Translation>>>,
}

impl Translator {
    pub fn new(options: Options) -> Self {
        Self { options, known: HashMap::new() }
    }

    /// Finds the translation for a use, or makes it and shows it to `new`.
    pub fn get(
        &mut self,
        usage: &Use<'_>,
        troubles: &mut Troubles,
        new: impl FnOnce(&Translation),
    ) -> Option<Rc<Translation>> {
        let variants = self.known.entry(usage.shader.clone()).or_default();
        if let Some(known) = variants.iter().rev().find(|variant| usage.bindings(variant).is_some()) {
            return Some(known.clone());
        }
        let translation = usage.translate(&self.options).map_err(|refusal| {
            troubles.add(format_args!(
                "the {} shader at {} is refused: {refusal}",
                usage.shader.state.stage.name(),
                usage.shader.address
            ));
        });
        let translation = Rc::new(translation.ok()?);
        new(&translation);
        variants.push(translation.clone());
        Some(translation)
    }
}
