//! Sums, bit for bit, against sorted maps.

use std::sync::Arc;

use proptest::prelude::*;
use warpline_device::memory::Poisoned;
use warpline_sparse::{AddPlan, Csr, Device, Index, Real, Resources, add};

use crate::common::{Host, quick, resources, sized};
use crate::{assert_refused, empty_shapes, revalued, with_empty_runs};

/// The entries and rows that one tile merges.
const TILE: usize = 992;

pub fn expected_sum<T: Real>(alpha: T, a: &Host<T>, beta: T, b: &Host<T>) -> Host<T> {
    let mut sum = a.canonical().map(|value| alpha * value);
    sum.rows.iter_mut().zip(b.canonical().map(|value| beta * value).rows).for_each(|(row, more)| row.extend(more));
    sum.canonical()
}

fn check<T: Real, I: Index>(res: &Resources, a: &Host<T>, b: &Host<T>) {
    let (alpha, beta) = (T::from_f64(0.3), T::from_f64(-1.7));
    let sum = add(res, alpha, &a.upload::<I>(res), beta, &b.upload(res)).unwrap();
    expected_sum(alpha, a, beta, b).assert_is(res, &sum);
}

fn row_of(columns: impl Iterator<Item = usize>, column_count: usize) -> Host<f32> {
    revalued(&Host { rows: vec![columns.map(|column| (column, 0.0)).collect()], column_count }, column_count as u64)
}

#[test]
fn one_plan_adds_unsorted_duplicates_100_times_on_poisoned_memory() {
    let device = Device::from_env().unwrap();
    let memory = Arc::new(Poisoned::new(device.memory()));
    let res = Resources::new(&device.with_memory(memory.clone())).unwrap();
    let (mut a, mut b) = (Host::<f32>::random(12, 9, 8, 1), Host::random(12, 9, 8, 2));
    (a.rows[0], b.rows[0]) = (vec![(2, 1.0), (0, 2.0), (2, 3.0)], vec![(2, 10.0), (2, 20.0)]);
    let (mut on_a, mut on_b) = (a.upload::<u32>(&res), b.upload(&res));
    let plan = AddPlan::new(&res, on_a.pattern(), on_b.pattern()).unwrap();
    let mut sum = plan.run(&res, 1.0, &on_a, 1.0, &on_b).unwrap();
    assert_eq!(Host::download(&res, &sum).rows[0], [(0, 2.0), (2, 34.0)]);

    for round in 0..100 {
        (a, b) = (revalued(&a, round), revalued(&b, 100 + round));
        on_a.values_mut().copy_from_host(&res, &a.values()).unwrap();
        on_b.values_mut().copy_from_host(&res, &b.values()).unwrap();
        plan.run_into(&res, 2.0, &on_a, round as f32, &on_b, &mut sum).unwrap();
        expected_sum(2.0, &a, round as f32, &b).assert_is(&res, &sum);
    }
    let third = Host::random(12, 9, 3, 3);
    let again = add(&res, 1.0, &sum, -1.0, &third.upload(&res)).unwrap();
    expected_sum(1.0, &expected_sum(2.0, &a, 99.0, &b), -1.0, &third).assert_is(&res, &again);
    memory.check().unwrap();
}

#[test]
fn every_type_sorted_or_not() {
    fn each_form<T: Real, I: Index>(res: &Resources) {
        let (a, b) = (Host::<T>::skewed(150, 900, 700, 1), Host::skewed(150, 900, 700, 2));
        for (a, b) in [(&a.canonical(), &b.canonical()), (&a, &b.canonical()), (&a.canonical(), &b)] {
            check::<T, I>(res, a, b);
        }
    }
    let res = resources();
    each_form::<f32, u32>(&res);
    each_form::<f64, u32>(&res);
    each_form::<f32, u64>(&res);
    each_form::<f64, u64>(&res);
}

#[test]
fn empty_operands() {
    let res = resources();
    empty_shapes::<f32>().iter().for_each(|empty| check::<_, u32>(&res, empty, empty));
    let (some, none) = (Host::<f32>::random(9, 20, 5, 1), Host::random(9, 20, 0, 1));
    check::<_, u32>(&res, &some, &none);
    check::<_, u32>(&res, &none, &some);
}

#[test]
fn cuts_never_part_two_entries_with_one_place() {
    let res = resources();
    // The entries that only A has shift every later pair, against the cuts of both tiles and lanes.
    for (lead, len) in [(0, TILE / 2 - 1), (0, TILE / 2), (1, TILE / 2), (1, TILE), (2, TILE), (TILE - 1, TILE)] {
        check::<_, u32>(&res, &row_of(0..lead + len, 3000), &row_of((lead..lead + len).chain([2999]), 3000));
    }
}

#[test]
fn tiles_with_no_place_in_common() {
    let res = resources();
    for len in [TILE / 2 - 1, TILE / 2, TILE, TILE + 1] {
        check::<_, u32>(&res, &row_of((0..len).map(|i| 2 * i), 3000), &row_of((0..len).map(|i| 2 * i + 1), 3000));
        check::<_, u32>(&res, &row_of(len..2 * len, 3000), &row_of(0..len, 3000));
    }
}

#[test]
fn very_long_rows_and_runs_of_empty_ones() {
    let (res, long) = (resources(), sized(100_000, 3000));
    let [a, b] = [1, 2].map(|seed| Host::<f32>::skewed(50, 2 * long, long, seed).canonical());
    check::<_, u32>(&res, &a, &b);
    let a = with_empty_runs::<f32>(sized(300, 8), 3 * TILE, 6, 3).canonical();
    let b = Host { rows: a.rows.iter().rev().cloned().collect(), column_count: 6 };
    check::<_, u32>(&res, &a, &b);
}

#[test]
fn the_highest_columns_of_each_index_type() {
    fn widest<I: Index>(res: &Resources) {
        let last = I::LIMIT - 1;
        let a = Host::new(&[&[(last, 1f32), (0, 2.0)], &[(last - 1, 3.0)], &[(last / 2 + 1, 1.0)]], I::LIMIT);
        check::<_, I>(res, &a, &Host::new(&[&[(last, 4.0)], &[(last, 5.0)], &[(last / 2, 1.0)]], I::LIMIT));
    }
    widest::<u32>(&resources());
    widest::<u64>(&resources());
}

#[test]
fn entries_that_cancel_stay_and_absent_ones_add_nothing() {
    let res = resources();
    let a = Host::new(&[&[(0, 1.5f64), (1, -0.0), (3, f64::NAN)]], 4).upload::<u32>(&res);
    let b = Host::new(&[&[(0, -1.5), (2, 2.0)]], 4).upload(&res);
    let expected = Host::new(&[&[(0, 0.0), (1, -0.0), (2, 2.0), (3, f64::NAN)]], 4);
    expected.assert_is(&res, &add(&res, 1.0, &a, 1.0, &b).unwrap());
    let expected = Host::new(&[&[(0, f64::INFINITY), (1, f64::NAN), (2, 2.0), (3, f64::NAN)]], 4);
    expected.assert_is(&res, &add(&res, f64::INFINITY, &a, 1.0, &b).unwrap());
}

#[test]
fn a_sum_shares_the_pattern_of_an_operand_that_covers_the_other() {
    let res = resources();
    let whole = Host::<f32>::random(200, 40, 20, 1).canonical();
    let mut part = revalued(&whole, 2);
    part.rows.iter_mut().for_each(|row| row.retain(|entry| entry.0 % 3 == 0));
    let (on_whole, on_part) = (whole.upload::<u32>(&res), part.upload(&res));
    let sum = add(&res, 2.0, &on_part, 3.0, &on_whole).unwrap();
    assert!(sum.pattern().same_as(on_whole.pattern()));
    expected_sum(2.0, &part, 3.0, &whole).assert_is(&res, &sum);
    check::<_, u32>(&res, &whole, &whole);
}

#[test]
fn shapes_must_match() {
    let res = resources();
    let [a, taller, wider] = [(2, 3), (4, 3), (2, 5)].map(|(m, n)| Host::<f32>::random(m, n, 2, 1).upload::<u32>(&res));
    assert_refused(add(&res, 1.0, &a, 1.0, &taller), &["4 x 3", "2 x 3"]);
    assert_refused(add(&res, 1.0, &a, 1.0, &wider), &["2 x 5", "2 x 3"]);
}

#[test]
fn a_plan_refuses_other_patterns_of_the_same_size() {
    let res = resources();
    let one = |column| -> Csr<f32> { Host::new(&[&[(column, 1.0)]], 3).upload(&res) };
    let (a, b, other) = (one(0), one(1), one(2));
    let plan = AddPlan::new(&res, a.pattern(), b.pattern()).unwrap();
    assert_refused(plan.run(&res, 1.0, &other, 1.0, &b), &["a has another pattern", "1 x 3, 1 entries"]);
    assert_refused(plan.run(&res, 1.0, &a, 1.0, &other), &["b has another pattern"]);
    let mut out = add(&res, 5.0, &a, 6.0, &other).unwrap();
    assert_refused(plan.run_into(&res, 1.0, &a, 1.0, &b, &mut out), &["out has another pattern"]);
    assert_eq!(out.values().to_vec(&res).unwrap(), [5.0, 6.0]);
}

#[test]
fn threads_share_a_plan() {
    let res = resources();
    let [a, b] = [1, 2].map(|seed| Host::<f32>::random(60, 50, 30, seed));
    let (on_a, on_b) = (a.upload::<u32>(&res), b.upload(&res));
    let plan = AddPlan::new(&res, on_a.pattern(), on_b.pattern()).unwrap();
    let device = res.device();
    let run = &|alpha| {
        let res = Resources::new(device).unwrap();
        expected_sum(alpha, &a, 1.0, &b).assert_is(&res, &plan.run(&res, alpha, &on_a, 1.0, &on_b).unwrap());
    };
    std::thread::scope(|scope| (1..4).for_each(|alpha| drop(scope.spawn(move || run(alpha as f32)))));
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_sum_equals_the_dense_one(rows in 0..150usize, columns in 1..90usize, longest in [0..60usize, 0..60], seed: u64) {
        let res = resources();
        let [a, b] = [0, 1].map(|i| Host::<f64>::random(rows, columns, longest[i], seed ^ i as u64));
        let sum = add(&res, 0.3, &a.upload::<u32>(&res), -1.7, &b.upload(&res)).unwrap();
        let [a_cells, b_cells, found] = [&a, &b, &Host::download(&res, &sum)].map(|host| host.dense().concat());
        prop_assert!((0..rows * columns).all(|i| found[i] == 0.3 * a_cells[i] - 1.7 * b_cells[i]));
        check::<_, u32>(&res, &a.canonical(), &b.canonical());
    }
}
