//! Every operator and cast on every type, bit for bit, against arithmetic in `i128` and `f64`.

mod cases;
mod oracle;

use warpline_sort::ElementType::{self, F64, U64};
use warpline_sort::{Bool, Expr, evaluate, f16};

use self::cases::{Case, check};
use self::oracle::{FLOATS, INTEGERS, Number, operands};
use crate::support::*;

fn all_pairs(element_type: ElementType) -> Vec<(Number, Number)> {
    let operands = operands(element_type, false);
    operands.iter().flat_map(|&a| operands.iter().map(move |&b| (a, b))).collect()
}

type Binary<T> = fn(T, T) -> T;
type Operator<T> = (fn(&Expr, &Expr) -> Expr, T);

fn orderings(operands: ElementType) -> impl Iterator<Item = Case> {
    fn truth(holds: bool) -> Number {
        Number::Integer(holds.into())
    }
    let operators: [Operator<Binary<Number>>; 8] = [
        (|a, b| a.eq(b), |a, b| truth(a == b)),
        (|a, b| a.ne(b), |a, b| truth(a != b)),
        (|a, b| a.lt(b), |a, b| truth(a < b)),
        (|a, b| a.le(b), |a, b| truth(a <= b)),
        (|a, b| a.gt(b), |a, b| truth(a > b)),
        (|a, b| a.ge(b), |a, b| truth(a >= b)),
        (|a, b| a.min(b), |a, b| if a <= b || a.partial_cmp(&a).is_none() { a } else { b }),
        (|a, b| a.max(b), |a, b| if a >= b || a.partial_cmp(&a).is_none() { a } else { b }),
    ];
    operators.into_iter().map(move |(expr, oracle)| Case { operands, expr: Box::new(expr), oracle: Box::new(oracle) })
}

#[test]
fn integers_wrap_and_division_by_zero_gives_zero() {
    fn floor(a: i128, b: i128) -> i128 {
        if b == 0 { 0 } else { (a * b.signum()).div_euclid(b.abs()) }
    }
    fn amount(by: i128) -> u32 {
        u32::try_from(by).unwrap_or(64).min(64)
    }
    let operators: [Operator<Binary<i128>>; 15] = [
        (|a, b| a + b, |a, b| a + b),
        (|a, b| a - b, |a, b| a - b),
        (|a, b| a * b, i128::wrapping_mul),
        (|a, b| a / b, |a, b| a.checked_div(b).unwrap_or(0)),
        (|a, b| a % b, |a, b| a.checked_rem(b).unwrap_or(0)),
        (|a, b| a.floor_div(b), floor),
        (|a, b| a.floor_mod(b), |a, b| if b == 0 { 0 } else { a - b * floor(a, b) }),
        (|a, b| a & b, |a, b| a & b),
        (|a, b| a | b, |a, b| a | b),
        (|a, b| a ^ b, |a, b| a ^ b),
        (|a, b| a << b, |a, b| a << amount(b)),
        (|a, b| a >> b, |a, b| a >> amount(b)),
        (|a, _| -a, |a, _| -a),
        (|a, _| !a, |a, _| !a),
        (|a, _| a.abs(), |a, _| a.abs()),
    ];
    let mut cases = Vec::from_iter(orderings(ElementType::Bool));
    for operands in INTEGERS {
        cases.extend(orderings(operands));
        cases.extend(operators.map(|(expr, apply)| {
            let oracle = move |a, b| match (a, b) {
                (Number::Integer(a), Number::Integer(b)) => Number::Integer(apply(a, b)).cast(operands),
                _ => unreachable!(),
            };
            Case { operands, expr: Box::new(expr), oracle: Box::new(oracle) }
        }));
    }
    check(&cases, U64, all_pairs);
}

#[test]
fn floats_round_once_for_each_operator_and_are_never_fused() {
    /// Its last argument rounds to the operands' type.
    type Oracle = fn(f64, f64, &dyn Fn(f64) -> f64) -> f64;
    let operators: [Operator<Oracle>; 8] = [
        (|a, b| a + b, |a, b, _| a + b),
        (|a, b| a - b, |a, b, _| a - b),
        (|a, b| a * b, |a, b, _| a * b),
        (|a, b| a / b, |a, b, _| a / b),
        (|a, b| a % b, |a, b, _| a % b),
        (|a, _| -a, |a, _, _| -a),
        (|a, _| a.abs(), |a, _, _| a.abs()),
        (|a, b| a * a - b * b, |a, b, round| round(a * a) - round(b * b)),
    ];
    let mut cases = Vec::new();
    for operands in FLOATS {
        cases.extend(orderings(operands));
        cases.extend(operators.map(|(expr, apply)| {
            let round = move |float| f64::from_bits(Number::Float(float).cast(operands).bits());
            let oracle = move |a: Number, b: Number| {
                Number::Float(round(apply(f64::from_bits(a.bits()), f64::from_bits(b.bits()), &round)))
            };
            Case { operands, expr: Box::new(expr), oracle: Box::new(oracle) }
        }));
    }
    check(&cases, F64, all_pairs);
}

#[test]
fn every_type_casts_to_every_other() {
    let integers = [&INTEGERS[..], &[ElementType::Bool]].concat();
    for (targets, result) in [(&integers[..], U64), (&FLOATS, F64)] {
        let cast = |operands, to| Case {
            operands,
            expr: Box::new(move |a, _| a.cast(to)),
            oracle: Box::new(move |a, _| a.cast(to)),
        };
        let cases = integers.iter().chain(&FLOATS).flat_map(|&from| targets.iter().map(move |&to| cast(from, to)));
        check(&Vec::from_iter(cases), result, |from| operands(from, true).into_iter().map(|a| (a, a)).collect());
    }
}

#[test]
fn a_computed_nan_is_the_positive_quiet_one_and_a_chosen_one_keeps_its_bits() {
    let res = resources();
    let (computes, odd_nans) = (upload(&res, &[Bool::from(true), false.into()]), [0xfd01u16; 2]);
    let halves = upload::<f16>(&res, bytemuck::cast_slice(&odd_nans));
    let found = evaluate(&res, (&computes, &halves), |(computes, x)| computes.if_else(x + f16::ONE, x.max(f16::ONE)));
    let found = found.unwrap().into_parts().0.to_vec(&res).unwrap();
    assert_eq!(bytemuck::cast_slice::<_, u16>(&found), [0x7e00, 0xfd01]);
}
