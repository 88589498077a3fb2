//! Giving stages their parameters and descriptor sets, with no command for what is bound already.

use ash::vk;

use super::{Layouts, Stage};
use crate::recorder::Transient;
use crate::{Context, Error, Result, Span};

/// Upload memory may be write-combined, where part of a cache line costs more than a whole one.
const LINE: usize = 64;

/// What a command buffer has of the first stage, and of the pixel stage.
#[derive(Default)]
pub(crate) struct Bound {
    layout: vk::PipelineLayout,
    sets: [vk::DescriptorSet; 2],
    /// The modules whose parameters it has, and where those are unless they were pushed.
    modules: [u64; 2],
    blocks: [Option<Span>; 2],
}

/// Where descriptor sets are to be bound.
#[derive(Clone, Copy)]
pub(crate) struct Sets {
    pub commands: vk::CommandBuffer,
    pub point: vk::PipelineBindPoint,
    pub layout: vk::PipelineLayout,
}

impl Sets {
    /// Binds the parameters and the images of a vertex or compute stage, and of a pixel stage.
    #[inline(always)]
    pub fn bind(
        self,
        context: &mut Context,
        (layouts, bound): (&mut Layouts, &mut Bound),
        first: &mut Stage,
        mut pixel: Option<&mut Stage>,
    ) -> Result<()> {
        // All layouts agree on set 0 and the push constants, so those stay.
        if std::mem::replace(&mut bound.layout, self.layout) != self.layout {
            bound.sets = Default::default();
        }
        let lacks_block = self.bind_stage(context, bound, 0, first)
            | pixel.as_deref_mut().is_some_and(|stage| self.bind_stage(context, bound, 1, stage));
        if lacks_block {
            return self.bind_blocks(context, (layouts, bound), [Some(first), pixel.as_deref()]);
        }
        Ok(())
    }

    /// Returns whether the stage's uniform block has yet to be bound.
    #[inline(always)]
    fn bind_stage(self, context: &Context, bound: &mut Bound, at: usize, stage: &mut Stage) -> bool {
        let (set, module) = (stage.found.set, &*stage.module);
        if set != bound.sets[at] && set != vk::DescriptorSet::null() {
            bound.sets[at] = set;
            self.bind_set(context, 1 + at as u32, set, &[]);
        }
        if stage.is_sent && bound.modules[at] == module.id {
            return false;
        }
        (stage.is_sent, bound.modules[at], bound.blocks[at]) = (true, module.id, None);
        let bytes: &[u8] = bytemuck::cast_slice(&stage.bindings.parameters);
        let Some(offset) = module.traits.pushed_at else { return !bytes.is_empty() };
        // SAFETY: the command buffer is recording, and the bytes lie in the layout's range for this stage.
        unsafe {
            context.device.raw.cmd_push_constants(self.commands, self.layout, module.stage, offset, bytes)
        };
        false
    }

    #[inline(never)]
    fn bind_blocks(
        self,
        context: &mut Context,
        (layouts, bound): (&mut Layouts, &mut Bound),
        stages: [Option<&Stage>; 2],
    ) -> Result<()> {
        let blocks: [&[u8]; 2] = stages.map(|stage| match stage {
            Some(stage) if stage.module.traits.pushed_at.is_none() => {
                bytemuck::cast_slice(&stage.bindings.parameters)
            }
            _ => &[],
        });
        let longest = blocks[0].len().max(blocks[1].len());
        if longest as u64 > Transient::SHARED {
            return Err(Error::unsupported("a shader has more than 64 KiB of parameters"));
        }
        let buffer = loop {
            for (place, block) in bound.blocks.iter_mut().zip(blocks) {
                match place {
                    _ if block.is_empty() => *place = None,
                    Some(_) => {}
                    None => *place = Some(upload(context, block)?),
                }
            }
            // One set reaches one buffer.
            match bound.blocks {
                [Some(first), Some(pixel)] if first.buffer != pixel.buffer => bound.blocks = [None; 2],
                [first, pixel] => break first.or(pixel).map_or(vk::Buffer::null(), |span| span.buffer),
            }
        };
        if stages[1].is_none() {
            bound.modules[1] = 0;
        }
        let offsets = bound.blocks.map(|place| place.map_or(0, |span| span.offset as u32));
        self.bind_set(context, 0, layouts.parameter_set(buffer, longest)?, &offsets);
        Ok(())
    }

    #[inline]
    fn bind_set(self, context: &Context, index: u32, set: vk::DescriptorSet, offsets: &[u32]) {
        let Self { commands, point, layout } = self;
        // SAFETY: the command buffer is recording, and the set has the layout that belongs at `index`.
        unsafe {
            context.device.raw.cmd_bind_descriptor_sets(commands, point, layout, index, &[set], offsets)
        };
    }
}

#[inline]
fn upload(context: &mut Context, block: &[u8]) -> Result<Span> {
    context.recorder.transient.upload_with(block.len().next_multiple_of(LINE), |space| {
        let (used, rest) = space.split_at_mut(block.len());
        used.copy_from_slice(block);
        rest.fill(0);
    })
}
