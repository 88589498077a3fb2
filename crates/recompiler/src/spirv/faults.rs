//! The report of an unmapped address. It is kept in a variable, so that the module has one store for it.

use rspirv::spirv::{self, StorageClass, Word};

use super::{Global, Writer};
use crate::ir::Type;

const RECORD: Type = Type::Words(2);

impl Writer<'_> {
    fn fault_variable(&mut self) -> Word {
        self.global(Global::Fault, |this| {
            let record = this.type_of(RECORD);
            this.variable(StorageClass::Private, record)
        })
    }

    pub(super) fn note_fault(&mut self, record: Word) {
        let variable = self.fault_variable();
        self.instruct(spirv::Op::Store, &[variable, record], &[]);
    }

    pub(super) fn start_faults(&mut self) {
        if self.fault_cell.is_some() {
            let nothing = self.null(RECORD);
            self.note_fault(nothing);
        }
    }

    /// Stores all that there is to report. It goes before each way out of the shader.
    pub(super) fn report(&mut self) {
        if self.fault_cell.is_some() {
            let (variable, zero) = (self.fault_variable(), self.word(0));
            let record = self.compute(spirv::Op::Load, RECORD, &[variable]);
            let mark = self.extract(Type::U32, record, 1);
            let is_noted = self.compute(spirv::Op::INotEqual, Type::Bool, &[mark, zero]);
            self.rarely(is_noted, |this| this.store_report(this.id(this.fault_cell), record));
        }
        self.report_hang();
    }
}
