//! What GCC's `-fsanitize=undefined` calls when one of its checks fails.

use super::Machine;
use super::fiber::hook;
use crate::emulation::finding::Kind;

/// The start of libubsan's `TypeMismatchData`.
#[repr(C)]
struct Mismatch {
    location_and_type: [usize; 3],
    log_alignment: u8,
}

hook!(__ubsan_handle_type_mismatch_v1_abort(data, at) "rdx", |machine: &mut Machine, data, at, caller| {
    // SAFETY: The compiler passes the address of such a constant.
    let log_alignment = unsafe { (*(data as *const Mismatch)).log_alignment };
    machine.report_misaligned(at, 1 << log_alignment, caller)
});

hook!(__ubsan_handle_out_of_bounds_abort(data, index) "rdx", |machine: &mut Machine, _, index, caller| {
    machine.report_here(Kind::OutOfBounds, format!("index {} is outside its array", index as isize), caller)
});

macro_rules! undefined {
    ($($name:ident $summary:literal)*) => {$(
        hook!($name() "rdi", |machine: &mut Machine, caller| machine.report_here(Kind::Undefined, $summary.into(), caller));
    )*};
}

undefined! {
    __ubsan_handle_shift_out_of_bounds_abort "a shift by a negative amount, or by the type's width or more"
    __ubsan_handle_divrem_overflow_abort "an integer division by zero"
    __ubsan_handle_float_cast_overflow_abort "a float is converted to an integer that cannot hold it"
    __ubsan_handle_builtin_unreachable "an assumption is false, or unreachable code is reached"
}
