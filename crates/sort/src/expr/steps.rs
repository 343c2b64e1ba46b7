//! Appending steps to a program.

use super::program::{Primitive, Program, Step, Value};
use crate::ElementType::{self, Bf16, Bool, F16, F32};

/// A value, and where it is not null, if it can be.
pub(super) type Nullable = (Value, Option<Value>);

impl Program {
    pub(super) fn push(&mut self, step: Step, element_type: ElementType) -> Value {
        self.steps.push((step, element_type));
        self.steps.len() - 1
    }

    pub(super) fn read(&mut self, array: usize, step: fn(usize) -> Step, element_type: ElementType) -> Value {
        let read = self.reads.iter().position(|&known| known == array).unwrap_or_else(|| {
            self.reads.push(array);
            self.reads.len() - 1
        });
        self.push(step(read), element_type)
    }

    pub(super) fn literal(&mut self, bits: u64, element_type: ElementType) -> Value {
        self.push(Step::Literal(bits), element_type)
    }

    pub(super) fn cast(&mut self, value: Value, to: ElementType) -> Value {
        if self.type_of(value) == to { value } else { self.push(Step::Cast(value), to) }
    }

    /// Halves are computed as singles, and rounded back.
    pub(super) fn binary(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        let element_type = self.type_of(a);
        let computed = if matches!(element_type, F16 | Bf16) { F32 } else { element_type };
        let step = Step::Binary(primitive, self.cast(a, computed), self.cast(b, computed));
        if matches!(primitive, Primitive::Eq | Primitive::Lt | Primitive::Le) {
            return self.push(step, Bool);
        }
        let result = self.push(step, computed);
        self.cast(result, element_type)
    }

    pub(super) fn choose(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Step::Choose(condition, then, otherwise), self.type_of(then))
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        let element_type = self.type_of(value);
        let ones = self.literal(if element_type == Bool { 1 } else { u64::MAX }, element_type);
        self.binary(Primitive::Xor, value, ones)
    }

    pub(super) fn validity(&mut self, (_, valid): Nullable) -> Value {
        valid.unwrap_or_else(|| self.literal(1, Bool))
    }

    pub(super) fn zero_if_null(&mut self, (value, valid): Nullable) -> Value {
        let Some(valid) = valid else { return value };
        let zero = self.literal(0, self.type_of(value));
        self.choose(valid, value, zero)
    }
}
