//! Instructions of the local data share.

use puck_hardware::GuestAddress;
use puck_isa::{Class, D16, Instruction, Lds, Op, Operand, Type as GuestType};

use super::{Piece, size};
use crate::Cause;
use crate::ir::{self, Atomic, Node, Space, Type};
use crate::lift::operands::after;
use crate::lift::{Lifter, Result, wrong_stage};

/// The data share that an instruction addresses.
#[derive(Clone, Copy)]
enum Share {
    Local,
    /// It is kept in guest memory, and reached through a direct buffer if the plan has one.
    Global(Option<u32>),
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn lds(&mut self, instruction: &Instruction, fields: Lds) -> Result<()> {
        if self.crossbar(instruction, fields.offset()).is_some() {
            return Ok(());
        }
        let share = if fields.gds {
            self.global_share()
        } else {
            self.require_lds(instruction).map(|()| Share::Local)?
        };
        let [address, first, second, _] = instruction.src;
        let (address, offset) = (self.word(address, 0), u32::from(fields.offset()));
        let by_m0 =
            if fields.gds { self.b.word(offset) } else { (self.word(Operand::M0, 0) & 0xffff) + offset };
        // Reading LDS for an inactive lane is harmless, and cheaper than leaving it out.
        let reads =
            first == Operand::None && !fields.gds && !matches!(instruction.op.class(), Class::Atomic { .. });
        let lanes = if reads { self.b.truth(true) } else { self.exec() };
        match (instruction.op, instruction.op.class()) {
            (_, Class::Pair { bytes, stride }) => {
                let offsets =
                    [fields.offset0, fields.offset1].map(|offset| u32::from(offset) * u32::from(stride));
                self.pair(
                    instruction,
                    offsets.map(|offset| self.share(share, lanes, address + offset, bytes)),
                );
            }
            (Op::ds_read_addtid_b32, _) => {
                let piece = self.share(share, self.exec(), by_m0 + (self.lane_index() << 2), 4);
                self.write(instruction.dst, self.load(&[piece], false)[0]);
            }
            (Op::ds_write_addtid_b32, _) => {
                self.store(
                    &[self.share(share, self.exec(), by_m0 + (self.lane_index() << 2), 4)],
                    &[self.word(first, 0)],
                    false,
                );
            }
            (_, Class::AtomicFromLds { operation, wide }) => {
                self.atomic_from_lds(share, address, offset, operation, wide)
            }
            (Op::ds_condxchg32_rtn_b64, _) => self.exchange_flagged(share, instruction, address + offset),
            (Op::ds_ordered_count, _) => return self.count_in_order(share, instruction, fields),
            (Op::ds_append, _) => self.count_lanes(share, instruction.dst, by_m0, Atomic::Add),
            (Op::ds_consume, _) => self.count_lanes(share, instruction.dst, by_m0, Atomic::Sub),
            _ => {
                let piece = self.share(share, lanes, address + offset, size(instruction)?);
                self.transfer(instruction, &[piece], first, Some(second), fields.gds);
            }
        }
        Ok(())
    }

    fn global_share(&mut self) -> Share {
        let [address, size] =
            [GuestAddress::GDS.get(), GuestAddress::GDS_SIZE].map(|it| self.b.constant(Type::U64, it));
        Share::Global(self.planner.buffer(address, size, true))
    }

    fn share(&self, share: Share, lanes: Node<'b>, address: Node<'b>, bytes: u8) -> Piece<'b> {
        let Share::Global(direct) = share else {
            return self.bounded(Space::Shared, self.program.role.lds_bytes(), address, bytes, lanes);
        };
        // M0 holds the base and the size of the part that the wave may use.
        let m0 = self.word(Operand::M0, 0);
        let (offset, inside) = ((m0 >> 16) + address, lanes & address.less(m0 & 0xffff));
        let piece = self.bounded(
            Space::Direct(direct.unwrap_or(0)),
            GuestAddress::GDS_SIZE as u32,
            offset,
            bytes,
            inside,
        );
        if direct.is_some() {
            return Piece { access: ir::Access { alignment: 16, ..piece.access }, ..piece };
        }
        Piece::new(
            Space::Guest,
            self.b.constant(Type::U64, GuestAddress::GDS.get()) + offset.pair(0),
            bytes,
            piece.valid,
        )
    }

    fn require_lds(&self, instruction: &Instruction) -> Result<()> {
        let has_lds = self.program.role.threads().is_some();
        if has_lds { Ok(()) } else { Err(wrong_stage(instruction)) }
    }

    fn pair(&mut self, instruction: &Instruction, pieces: [Piece<'b>; 2]) {
        let (dwords, [_, first, second, _]) = (pieces[0].dwords(), instruction.src);
        let kind = if dwords == 1 { GuestType::B32 } else { GuestType::B64 };
        let mut results = Vec::new();
        for (piece, data) in pieces.into_iter().zip([first, second]) {
            match (instruction.dst, data) {
                (_, Operand::None) => results.extend(&self.load(&[piece], false)[..dwords]),
                (Operand::None, _) => self.store(&[piece], &self.read_data(data, dwords, D16::No), false),
                _ => results.push(self.atomic(
                    &[piece],
                    Atomic::Swap,
                    [self.read(data, kind).bits(), self.b.none()],
                )),
            }
        }
        for (at, &result) in results.iter().enumerate() {
            self.write(after(instruction.dst, at * result.kind().bits() as usize / 32), result);
        }
    }

    /// Changes a counter by the number of active lanes, all of which get its old value.
    fn count_lanes(&mut self, share: Share, result: Operand, address: Node<'b>, operation: Atomic) {
        let halves = self.mask(Operand::EXEC).halves.into_iter().filter(|half| half.value.is_some());
        let count = halves.fold(self.b.word(0), |sum, half| sum + half.unary(ir::Alu::CountOnes));
        let first = self.lane_index().equals(0);
        let piece = self.share(share, first, address, 4);
        let old = self.atomic(&[piece], operation, [count, self.b.none()]);
        self.write(result, old.apply_with(ir::Op::ReadFirst, Type::U32, first));
    }

    /// Adds the first active lane's value to a counter, or swaps it in, in the order that waves were
    /// launched in. M0's low half numbers the wave, and so bounds nothing.
    fn count_in_order(&mut self, share: Share, instruction: &Instruction, fields: Lds) -> Result<()> {
        let threads = self.program.role.threads().map(|threads| threads.iter().product::<u32>());
        if threads.is_none_or(|threads| threads > self.program.state.wave_size()) {
            return Err(Cause::Unsupported("an ordered count outside a workgroup of one wave"));
        }
        self.findings.ordered = true;
        let (first, m0) = (self.lane_index().equals(0), self.word(Operand::M0, 0));
        self.write(Operand::M0, m0 | 0xffff);
        let piece =
            self.share(share, first & self.exec().any(), self.b.word((fields.offset0 & !3).into()), 4);
        self.write(Operand::M0, m0);
        let data = self.dword_of_any_lane(instruction.src[0]).bits().apply_with(
            ir::Op::ReadFirst,
            Type::U32,
            self.exec(),
        );
        let operation = if fields.offset1 & 0x10 == 0 { Atomic::Add } else { Atomic::Swap };
        let old = self.atomic(&[piece], operation, [data, self.b.none()]);
        self.write(instruction.dst, old.apply_with(ir::Op::ReadFirst, Type::U32, first));
        Ok(())
    }

    /// The operand `lds_direct`. M0 has its address, and above that its size and whether it is signed.
    pub(in crate::lift) fn lds_direct(&self, instruction: &Instruction) -> Result<Node<'b>> {
        self.require_lds(instruction)?;
        let m0 = self.word(Operand::M0, 0);
        let piece = self.share(Share::Local, self.b.truth(true), m0 & 0xfffc, 4);
        let unused = self.b.word(32) - (self.b.word(8) << m0.field(16, 2));
        let top = self.load(&[piece], false)[0] >> (m0 << 3) << unused;
        Ok(m0.bit(18).select(top.signed_shr(unused), top >> unused))
    }

    /// Data from a second place, whose distance in dwords is in the offset or above the address.
    fn atomic_from_lds(&self, share: Share, address: Node<'b>, offset: u32, operation: Atomic, wide: bool) {
        let distance = if offset & 0x8000 == 0 { self.b.word(offset) } else { address >> 17 };
        let piece = |at| self.share(share, self.exec(), at, 4 << u8::from(wide));
        let target = address & 0x1_ffff;
        let [low, high, ..] = self.load(&[piece(target + (distance.signed_field(0, 15) << 2))], false);
        self.atomic(&[piece(target)], operation, [if wide { low.pair(high) } else { low }, self.b.none()]);
    }

    /// Exchanges each of two dwords if the top bit of its data is set, and else only reads it.
    fn exchange_flagged(&mut self, share: Share, instruction: &Instruction, address: Node<'b>) {
        let old = [0, 1].map(|at| {
            let data = self.word(instruction.src[1], at);
            let piece = self.share(share, self.exec(), (address & 0xfff8) + 4 * at as u32, 4);
            let changed = data.signed_shr(31);
            self.atomic(&[piece], Atomic::MaskOr, [changed, data & changed >> 1])
        });
        self.write(instruction.dst, old[0].pair(old[1]));
    }

    /// Finishes a load whose destination is LDS.
    pub(super) fn load_into_lds(
        &mut self,
        instruction: &Instruction,
        pieces: &[Piece<'b>],
        offset: u32,
    ) -> Result<()> {
        self.require_lds(instruction)?;
        let mut dword = self.load(pieces, false)[0];
        if let Class::Load { bytes, signed: true, .. } = instruction.op.class() {
            dword = dword.signed_field(0, 8 * u32::from(bytes));
        }
        let address = (self.word(Operand::M0, 0) & 0xffff) + offset + (self.lane_index() << 2);
        self.store(&[self.share(Share::Local, self.exec(), address, 4)], &[dword], false);
        Ok(())
    }
}
