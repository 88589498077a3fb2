//! Instructions of the local data share.

use puck_hardware::GuestAddress;
use puck_isa::{Class, D16, Instruction, Lds, Op, Operand, Type as GuestType};

use super::{Piece, size};
use crate::ir::{self, Atomic, Node, Space, Type};
use crate::lift::operands::after;
use crate::lift::{Lifter, Result, Role, wrong_stage};

/// The data share that an instruction addresses.
#[derive(Clone, Copy)]
enum Share {
    Local,
    Global(Chip),
}

/// Memory of the chip's own. It is kept in guest memory, and reached through a direct buffer if the plan has one.
#[derive(Clone, Copy)]
pub(super) struct Chip {
    address: GuestAddress,
    size: u32,
    direct: Option<u32>,
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn lds(&mut self, instruction: &Instruction, fields: Lds) -> Result<()> {
        if self.crossbar(instruction, fields.offset()).is_some() {
            return Ok(());
        }
        if instruction.op.name().starts_with("ds_gws") {
            return self.wave_sync(instruction, fields);
        }
        let share = if fields.gds || instruction.op == Op::ds_ordered_count {
            let gds = self.chip(GuestAddress::GDS, GuestAddress::GDS_SIZE);
            if instruction.op == Op::ds_ordered_count {
                return self.count_in_order(gds, instruction, fields);
            }
            Share::Global(gds)
        } else {
            self.require_lds(instruction).map(|()| Share::Local)?
        };
        let [address, first, second, _] = instruction.src;
        let (address, offset) = (self.word(address, 0), u32::from(fields.offset()));
        let by_m0 =
            || if fields.gds { self.b.word(offset) } else { (self.word(Operand::M0, 0) & 0xffff) + offset };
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
                let piece = self.share(share, self.exec(), by_m0() + (self.lane_index() << 2), 4);
                self.write(instruction.dst, self.load(&[piece], false)[0]);
            }
            (Op::ds_write_addtid_b32, _) => {
                self.store(
                    &[self.share(share, self.exec(), by_m0() + (self.lane_index() << 2), 4)],
                    &[self.word(first, 0)],
                    false,
                );
            }
            (_, Class::AtomicFromLds { operation, wide }) => {
                self.atomic_from_lds(share, address, offset, operation, wide)
            }
            (Op::ds_condxchg32_rtn_b64, _) => self.exchange_flagged(share, instruction, address + offset),
            (Op::ds_append, _) => self.count_lanes(share, instruction.dst, by_m0(), Atomic::Add),
            (Op::ds_consume, _) => self.count_lanes(share, instruction.dst, by_m0(), Atomic::Sub),
            _ => {
                let piece = self.share(share, lanes, address + offset, size(instruction)?);
                self.transfer(instruction, &[piece], first, Some(second), fields.gds);
            }
        }
        Ok(())
    }

    pub(super) fn chip(&mut self, address: GuestAddress, size: u64) -> Chip {
        let [base, bytes] = [address.get(), size].map(|it| self.b.constant(Type::U64, it));
        Chip { address, size: size as u32, direct: self.planner.buffer(base, bytes, true) }
    }

    pub(super) fn on_chip(&self, chip: Chip, offset: Node<'b>, bytes: u8, lanes: Node<'b>) -> Piece<'b> {
        let piece = self.bounded(Space::Direct(chip.direct.unwrap_or(0)), chip.size, offset, bytes, lanes);
        if chip.direct.is_some() {
            return Piece { access: ir::Access { alignment: 16, ..piece.access }, ..piece };
        }
        let address = self.b.constant(Type::U64, chip.address.get()) + offset.pair(0);
        Piece::new(Space::Guest, address, bytes, piece.valid)
    }

    /// A piece of the LDS.
    pub(super) fn local(&self, address: Node<'b>, bytes: u8, lanes: Node<'b>) -> Piece<'b> {
        match self.program.role {
            Role::Pixel(pixel) => self.bounded(Space::WAVE_LDS, pixel.lds_bytes, address, bytes, lanes),
            role => self.bounded(Space::Shared, role.lds_bytes(), address, bytes, lanes),
        }
    }

    fn share(&self, share: Share, lanes: Node<'b>, address: Node<'b>, bytes: u8) -> Piece<'b> {
        let Share::Global(gds) = share else { return self.local(address, bytes, lanes) };
        // M0 holds the base and the size of the part that the wave may use.
        let m0 = self.word(Operand::M0, 0);
        self.on_chip(gds, (m0 >> 16) + address, bytes, lanes & address.less(m0 & 0xffff))
    }

    /// A vertex shader that wants LDS is then run as workgroups.
    fn require_lds(&self, instruction: &Instruction) -> Result<()> {
        if matches!(self.program.role, Role::Vertex(_)) { Err(wrong_stage(instruction)) } else { Ok(()) }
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
        let halves = self.mask_halves(Operand::EXEC).into_iter().filter(|half| half.value.is_some());
        let count = halves.fold(self.b.word(0), |sum, half| sum + half.unary(ir::Alu::CountOnes));
        // Lane 0 may be a helper pixel, whose atomics the host drops.
        let lane = self.lane_index();
        let first = self.exec() & lane.equals(lane.apply_with(ir::Op::ReadFirst, Type::U32, self.exec()));
        let piece = self.share(share, first, address, 4);
        let old = self.atomic(&[piece], operation, [count, self.b.none()]);
        self.write(result, old.apply_with(ir::Op::ReadFirst, Type::U32, first));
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
        let mut dword = self.load(pieces, false)[0];
        if let Class::Load { bytes, signed: true, .. } = instruction.op.class() {
            dword = dword.signed_field(0, 8 * u32::from(bytes));
        }
        self.store_by_lane(instruction, dword, offset)
    }

    /// Puts each lane's dword in a row of the LDS, from where M0 says.
    pub(super) fn store_by_lane(
        &self,
        instruction: &Instruction,
        dword: Node<'b>,
        offset: u32,
    ) -> Result<()> {
        self.require_lds(instruction)?;
        let address = (self.word(Operand::M0, 0) & 0xffff) + offset + (self.lane_index() << 2);
        self.store(&[self.share(Share::Local, self.exec(), address, 4)], &[dword], false);
        Ok(())
    }
}
