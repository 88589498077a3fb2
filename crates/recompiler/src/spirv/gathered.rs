//! The parameters of a module whose dispatch holds many draws. Each workgroup finds those of its own.

use rspirv::spirv::{Op, Word};

use super::types::Sharing;
use super::{Result, Writer};
use crate::ir::{Input, Type};

/// The uniform block of such a module has the addresses of the workgroups' entries and of the draws' blocks.
pub(super) const ROOT_WORDS: u32 = 4;

impl Writer<'_> {
    /// Loads the parameter block of this workgroup's draw. See [`crate::Workgroups::shared_vertices`].
    pub(super) fn start_gathered(&mut self) -> Result<()> {
        if !self.target.is_gathered {
            return Ok(());
        }
        let [entries, blocks] = [0, 2].map(|word| self.wide_parameter(word));
        let (group, sixteen) = (self.input(Input::GroupId(0), Type::U32)?, self.word(16));
        let offset = self.compute(Op::IMul, Type::U32, &[group, sixteen]);
        let entry = self.row_at(entries, offset);
        let first = self.extract(Type::U32, entry, 3);
        let block = self.behind(blocks, first);
        for row in 0..self.parameter_words.div_ceil(4) {
            let offset = self.word(16 * row);
            let row = self.row_at(block, offset);
            self.gathered_rows.push(row);
        }
        Ok(())
    }

    fn behind(&mut self, base: Word, offset: Word) -> Word {
        let offset = self.compute(Op::UConvert, Type::U64, &[offset]);
        self.compute(Op::IAdd, Type::U64, &[base, offset])
    }

    fn row_at(&mut self, base: Word, offset: Word) -> Word {
        let address = self.behind(base, offset);
        let kind = self.type_of(Type::Words(4));
        let pointer = self.device_pointer(address, kind, Some(Sharing::ReadOnly));
        self.load_from(pointer, kind, Some(super::memory::aligned(16)))
    }
}
