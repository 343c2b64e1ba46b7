//! Faults within one launch.

use crate::cuda::{DEFAULT, Kernel, call, unwritten, upload};
use crate::harness::{assert_clean, assert_finding, emulator, role, run_child};

fn run(name: &str, blocks: u32, bug: bool) {
    Kernel::load(name, bug).launch(DEFAULT, [blocks, 64, 256], &[upload(&[0; 256]), unwritten(256)]);
    call!(cuCtxSynchronize());
}

/// Each is the kernel of that name, on so many blocks.
macro_rules! kernels {
    ($($kind:literal: $($name:ident $blocks:literal),*;)*) => {
        planted! { $($($name: $kind, |bug| run(stringify!($name), $blocks, bug);)*)* }
    };
}

kernels! {
    "race": read_before_barrier 1, overwrite_under_readers 1, shuffle_as_barrier 1, half_warp_barrier 1;
    "race": blocks_share_an_output 4, word_over_bytes 1, plain_read_of_a_counter 1, stage_refilled_early 1;
    "race": no_release 2, no_acquire 2, no_fence 2, narrow_release_fence 2, narrow_acquire_fence 2;
    "race": narrow_atomic 2, write_after_fence 9;
    "out-of-bounds": past_a_buffer 1, before_a_buffer 1, past_a_shared_array 1, into_the_next_member 1;
    "out-of-bounds": past_dynamic_shared 1, past_a_local_array 1;
    "misaligned": misaligned_vector 1, shared_alignment_assumed 1;
    "unwritten": unwritten_global 1, unwritten_shared 30, copy_not_waited_for 1;
    "divergence": barrier_in_a_branch 1, return_before_barrier 1, return_before_shuffle 1;
    "deadlock": vote_against_barrier 1;
    "endless-spin": flag_never_set 1, chain_by_block_index 40;
    "undefined": shift_by_the_width 1;
    "unsupported": device_variable 1;
}

#[test]
#[ignore = "needs g++; `cargo xtask sanitize` runs it"]
fn a_loop_that_touches_no_memory_meets_the_timeout() {
    if let Some(first) = role() {
        let kernel = Kernel::load("loop_for_ever", false);
        kernel.launch(DEFAULT, [1, 1, 0], &[upload(&[first.parse().unwrap()]), unwritten(1)]);
        return call!(cuCtxSynchronize());
    }
    let run = |first| run_child(&emulator(), first, &[("WARPLINE_EMULATOR_TIMEOUT", "1")]);
    assert_clean(&run("1"));
    let finding = assert_finding(&run("2"), "endless-spin");
    assert!(finding.contains("barriers.cu:"), "{finding}");
}
