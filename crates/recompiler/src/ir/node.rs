//! A value together with its builder, so that IR is written as expressions.

use std::ops;

use super::{Alu, Builder, Known, Op, Type, Value};

#[derive(Clone, Copy)]
pub struct Node<'b> {
    pub builder: &'b Builder,
    pub value: Value,
    kind: Type,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// A node, or a number that takes the type of the other operand.
pub trait Operand<'b>: Copy {
    fn to_node(self, builder: &'b Builder, kind: Type) -> Node<'b>;

    /// The operand, if it is an integer constant.
    fn number(self) -> Option<u32> {
        self.immediate()
    }

    /// Whether it is a `U32` of zero.
    fn is_zero(self) -> bool {
        self.immediate() == Some(0)
    }

    /// The operand, if it is an integer that has no node yet.
    fn immediate(self) -> Option<u32> {
        None
    }
}

impl<'b> Operand<'b> for Node<'b> {
    fn to_node(self, _: &'b Builder, _: Type) -> Node<'b> {
        self
    }

    fn number(self) -> Option<u32> {
        self.constant().map(|bits| bits as u32)
    }

    fn is_zero(self) -> bool {
        self.value == Value::ZERO
    }
}

impl<'b> Operand<'b> for u32 {
    fn to_node(self, builder: &'b Builder, kind: Type) -> Node<'b> {
        debug_assert!(!kind.is_float());
        builder.constant(kind, self.into())
    }

    fn immediate(self) -> Option<u32> {
        Some(self)
    }
}

impl<'b> Operand<'b> for f64 {
    fn to_node(self, builder: &'b Builder, kind: Type) -> Node<'b> {
        if kind == Type::F64 { builder.constant(kind, self.to_bits()) } else { builder.float(self as f32) }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $integer:ident $float:ident;)*) => {$(
        impl<'b, T: Operand<'b>> ops::$trait<T> for Node<'b> {
            type Output = Self;

            #[inline]
            fn $method(self, other: T) -> Self {
                // Most terms of an address are zero, which is not worth the builder's time.
                if other.is_zero() && self.kind == Type::U32 {
                    let is_identity = matches!(Alu::$integer, Alu::Add | Alu::Sub | Alu::Or | Alu::Xor);
                    return if is_identity { self } else { self.builder.word(0) };
                }
                self.binary(if self.kind().is_float() { Alu::$float } else { Alu::$integer }, other)
            }
        }
    )*};
}

operators! {
    Add add: Add FloatAdd;
    Sub sub: Sub FloatSub;
    Mul mul: Mul FloatMul;
    Div div: Div FloatDiv;
    BitAnd bitand: And And;
    BitOr bitor: Or Or;
    BitXor bitxor: Xor Xor;
}

/// Only the low bits of the amount count, as on the guest.
impl<'b, T: Operand<'b>> ops::Shl<T> for Node<'b> {
    type Output = Self;

    fn shl(self, amount: T) -> Self {
        self.shift(Alu::Shl, amount)
    }
}

impl<'b, T: Operand<'b>> ops::Shr<T> for Node<'b> {
    type Output = Self;

    fn shr(self, amount: T) -> Self {
        self.shift(Alu::Shr, amount)
    }
}

impl ops::Not for Node<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.value {
            Value::FALSE | Value::TRUE => self.builder.truth(self.value == Value::FALSE),
            _ => self.unary(Alu::Not),
        }
    }
}

impl ops::Neg for Node<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.kind().is_float() { self.unary(Alu::Negate) } else { self.like(0) - self }
    }
}

impl<'b> Node<'b> {
    /// `kind` must be the type of `value`.
    pub fn new(builder: &'b Builder, value: Value, kind: Type) -> Self {
        Self { builder, value, kind }
    }

    pub fn kind(self) -> Type {
        self.kind
    }

    pub fn op(self) -> Op {
        self.builder.function()[self.value].op
    }

    pub fn argument(self, at: usize) -> Self {
        let value = self.builder.function()[self.value].args[at];
        self.builder.node(value)
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        self.builder.function().constant(self.value)
    }

    /// What a condition is known to be here.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        self.builder.function().truth(self.value)
    }

    #[inline]
    pub fn known(self) -> Known {
        self.builder.function().info(self.value).known
    }

    #[inline]
    pub fn is_uniform(self) -> bool {
        self.builder.function().info(self.value).uniform
    }

    #[inline]
    pub fn is_planned(self) -> bool {
        self.builder.function().info(self.value).planned
    }

    pub fn is_from_lanes(self) -> bool {
        self.builder.function().info(self.value).from_lanes
    }

    /// Records something that holds of the value wherever it is used.
    pub fn knowing(self, known: Known) -> Self {
        self.builder.assume_bits(self.value, known);
        self
    }

    /// The value as it is wherever `premise` is `holds`.
    #[inline]
    pub fn given(self, premise: Self, holds: bool) -> Self {
        Self { value: self.builder.given(self.value, premise.value, holds), ..self }
    }

    /// `other` as a node of this one's type.
    #[inline]
    pub fn like(self, other: impl Operand<'b>) -> Self {
        other.to_node(self.builder, self.kind())
    }

    /// Any instruction with this as its only operand.
    #[inline]
    pub fn apply(self, op: Op, kind: Type) -> Self {
        self.builder.add(op, kind, &[self.value])
    }

    /// Any instruction with this and `other` as its operands.
    #[inline]
    pub fn apply_with(self, op: Op, kind: Type, other: Self) -> Self {
        self.builder.add(op, kind, &[self.value, other.value])
    }

    pub fn unary(self, op: Alu) -> Self {
        self.convert(op, self.kind())
    }

    #[inline]
    pub fn convert(self, op: Alu, kind: Type) -> Self {
        self.apply(Op::Alu(op), kind)
    }

    pub fn binary(self, op: Alu, other: impl Operand<'b>) -> Self {
        self.with(op, self.kind, other)
    }

    pub fn compare(self, op: Alu, other: impl Operand<'b>) -> Self {
        self.with(op, Type::Bool, other)
    }

    /// An operation that yields `kind`, on this and a value of the same type.
    #[inline]
    fn with(self, op: Alu, kind: Type, other: impl Operand<'b>) -> Self {
        match other.immediate() {
            Some(constant) if matches!(self.kind, Type::U32 | Type::U64) => {
                self.builder.by_constant(op, kind, self.value, constant)
            }
            _ => self.apply_with(Op::Alu(op), kind, self.like(other)),
        }
    }

    fn shift(self, op: Alu, amount: impl Operand<'b>) -> Self {
        let most = self.kind.bits() - 1;
        match amount.number() {
            Some(amount) => self.binary(op, amount & most),
            None => self.apply_with(Op::Alu(op), self.kind, amount.to_node(self.builder, Type::U32) & most),
        }
    }

    pub fn signed_shr(self, amount: impl Operand<'b>) -> Self {
        self.shift(Alu::SignedShr, amount)
    }

    /// Unsigned for integers.
    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary(if self.kind().is_float() { Alu::FloatMin } else { Alu::Min }, other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary(if self.kind().is_float() { Alu::FloatMax } else { Alu::Max }, other)
    }

    pub fn equals(self, other: impl Operand<'b>) -> Self {
        self.compare(if self.kind().is_float() { Alu::FloatEqual } else { Alu::Equal }, other)
    }

    /// Unsigned for integers.
    pub fn less(self, other: impl Operand<'b>) -> Self {
        self.compare(if self.kind().is_float() { Alu::FloatLess } else { Alu::Less }, other)
    }

    pub fn greater(self, other: impl Operand<'b>) -> Self {
        self.like(other).less(self)
    }

    pub fn signed_less(self, other: impl Operand<'b>) -> Self {
        self.compare(Alu::SignedLess, other)
    }

    pub fn is_nan(self) -> Self {
        self.convert(Alu::IsNan, Type::Bool)
    }

    pub fn is_nonzero(self) -> Self {
        !self.equals(0)
    }

    pub fn fma(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        let args = [self.value, self.like(factor).value, self.like(addend).value];
        self.builder.add(Op::Alu(Alu::Fma), self.kind(), &args)
    }

    /// Chooses by this condition.
    #[inline]
    pub fn select(self, yes: Self, no: impl Operand<'b>) -> Self {
        match self.truth() {
            Some(true) => yes,
            Some(false) => yes.like(no),
            None => self.builder.add(
                Op::Alu(Alu::Select),
                yes.kind(),
                &[self.value, yes.value, yes.like(no).value],
            ),
        }
    }

    /// This condition as 1 or 0.
    pub fn as_bit(self) -> Self {
        self.select(self.builder.word(1), 0)
    }

    /// The same bits as a value of `kind`, which has the same width.
    #[inline]
    pub fn cast(self, kind: Type) -> Self {
        if self.kind() == kind { self } else { self.convert(Alu::Bitcast, kind) }
    }

    /// The same bits as an integer.
    #[inline]
    pub fn bits(self) -> Self {
        self.cast(if self.kind().bits() == 64 { Type::U64 } else { Type::U32 })
    }

    /// The same bits as a float.
    #[inline]
    pub fn float(self) -> Self {
        self.cast(if self.kind().bits() == 64 { Type::F64 } else { Type::F32 })
    }

    /// The `U64` with this as its low half.
    pub fn pair(self, high: impl Operand<'b>) -> Self {
        self.with(Alu::Pair, Type::U64, high)
    }

    pub fn low(self) -> Self {
        self.convert(Alu::Low, Type::U32)
    }

    pub fn high(self) -> Self {
        self.convert(Alu::High, Type::U32)
    }

    /// `width` bits from `offset`. The width is below that of the type.
    #[inline]
    pub fn field(self, offset: impl Operand<'b>, width: impl Operand<'b>) -> Self {
        match (self.constant(), offset.number(), width.number()) {
            (Some(0), ..) => self,
            (Some(bits), Some(offset), Some(width)) => {
                let size = self.kind.bits();
                self.builder
                    .constant(self.kind, bits >> (offset & (size - 1)) & ((1 << (width & (size - 1))) - 1))
            }
            (.., Some(width @ ..32)) => (self >> offset) & ((1 << width) - 1),
            _ => (self >> offset) & self.low_bits(width),
        }
    }

    /// The value of this type whose lowest `count` bits are set.
    pub fn low_bits(self, count: impl Operand<'b>) -> Self {
        let kind = self.kind();
        if let Some(count) = count.number() {
            return self.builder.constant(kind, (1 << (count % kind.bits())) - 1);
        }
        let count = count.to_node(self.builder, Type::U32) & (kind.bits() - 1);
        match count.known().max() {
            ..32 => {
                // In this form, what is known of its high bits lasts through lowering.
                let low = !(self.builder.word(u32::MAX) << count);
                if kind == Type::U64 { low.pair(0) } else { low }
            }
            _ => (self.like(1) << count) - 1,
        }
    }

    /// `width` bits from `offset`, with their sign extended. The width is not zero.
    pub fn signed_field(self, offset: impl Operand<'b>, width: impl Operand<'b>) -> Self {
        let unused = self.builder.word(self.kind().bits()) - width;
        match offset.number().zip(unused.number()) {
            Some((offset, unused)) if offset <= unused => (self << (unused - offset)).signed_shr(unused),
            _ => (self.signed_shr(offset) << unused).signed_shr(unused),
        }
    }

    #[inline]
    pub fn bit(self, at: impl Operand<'b>) -> Self {
        match (self.constant(), at.number()) {
            (Some(bits), Some(at)) => self.builder.truth(bits >> (at & (self.kind.bits() - 1)) & 1 != 0),
            _ => (self & (self.like(1) << at)).is_nonzero(),
        }
    }

    /// The `U32` that starts `amount` bits into the 64 of which this is the low half.
    pub fn funnel(self, high: Self, amount: impl Operand<'b>) -> Self {
        let amount = self.like(amount) & 31;
        match amount.constant() {
            Some(0) => self,
            Some(amount) => self >> amount as u32 | high << (32 - amount as u32),
            None => self >> amount | (high << 1) << !amount,
        }
    }

    /// One part of a vector. A scalar is its own only part.
    #[inline]
    pub fn component(self, at: usize) -> Self {
        match self.kind() {
            Type::Words(_) => self.apply(Op::Component(at as u8), Type::U32),
            Type::Floats(_) => self.apply(Op::Component(at as u8), Type::F32),
            _ => self,
        }
    }

    /// Whether this condition holds in any lane.
    pub fn any(self) -> Self {
        self.apply(Op::Any, Type::Bool)
    }
}
