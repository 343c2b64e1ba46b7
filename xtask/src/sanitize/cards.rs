//! Which kinds of GPU each test runs on. Every test on two would take twice as long, and most kernels are the same.

use warpline_emulator::Card;

/// It has the least shared memory, slow f64 and a watchdog.
const USUAL: Card = Card::SM_86;

/// Parts of the names of tests that reach the kernels and variants that only a larger GPU runs.
const ALSO_ON_HOPPER: &[&str] = &[
    "distance::nearest::tests::",
    "distance::lists::tests::",
    "first_run::",
    "rabitq::wide_codes_are_scanned_whole",
    "sort-radix::large::keys_of_every_width",
    "sort-segmented::lengths::",
];

/// The cards for the test with this name, if the user has `chosen` none or one.
pub fn cards_for(test: &str, chosen: Option<Card>) -> Vec<Card> {
    match chosen {
        _ if test.starts_with("emulator-twins::") && test.contains("hopper") => vec![Card::SM_90],
        Some(card) => vec![card],
        None if ALSO_ON_HOPPER.iter().any(|part| test.contains(part)) => vec![USUAL, Card::SM_90],
        None => vec![USUAL],
    }
}
