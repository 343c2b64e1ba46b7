//! Many expressions in one kernel.

use warpline_sort::ElementType::{self, *};
use warpline_sort::{AnyColumn, AnyColumnBuffer, Bool, Expr, bf16, evaluate, f16};

use super::oracle::Number;
use crate::support::*;

/// Holds each of `numbers` that is given, and otherwise 0.
fn column(element_type: ElementType, numbers: impl Iterator<Item = Option<Number>>) -> AnyColumnBuffer {
    let res = resources();
    let bits = numbers.map(|number| number.map_or(0, Number::bits));
    macro_rules! column {
        ($convert:expr) => {
            upload(&res, &Vec::from_iter(bits.map($convert))).into()
        };
    }
    match element_type {
        U8 => column!(|bits| bits as u8),
        U16 => column!(|bits| bits as u16),
        U32 => column!(|bits| bits as u32),
        U64 => column!(|bits| bits),
        I8 => column!(|bits| bits as i8),
        I16 => column!(|bits| bits as i16),
        I32 => column!(|bits| bits as i32),
        I64 => column!(|bits| bits as i64),
        F16 => column!(|bits| f16::from_f64(f64::from_bits(bits))),
        Bf16 => column!(|bits| bf16::from_f64(f64::from_bits(bits))),
        F32 => column!(|bits| f64::from_bits(bits) as f32),
        F64 => column!(f64::from_bits),
        _ => column!(|bits| Bool::from(bits != 0)),
    }
}

type Build = dyn Fn(&Expr, &Expr) -> Expr;

/// An expression of two operands of one type, and its oracle.
pub struct Case {
    pub operands: ElementType,
    pub expr: Box<Build>,
    pub oracle: Box<dyn Fn(Number, Number) -> Number>,
}

/// Runs all the cases in one kernel, in which a column says which case each row is. Results are widened to `result`.
pub fn check(cases: &[Case], result: ElementType, pairs: impl Fn(ElementType) -> Vec<(Number, Number)>) {
    let rows =
        cases.iter().enumerate().flat_map(|(i, case)| pairs(case.operands).into_iter().map(move |(a, b)| (i, [a, b])));
    let rows = Vec::from_iter(rows);
    let mut types = Vec::from_iter(cases.iter().map(|case| case.operands));
    types.dedup();
    let mut table = vec![column(U16, rows.iter().map(|row| Some(Number::Integer(row.0 as i128))))];
    for (&element_type, side) in types.iter().flat_map(|element_type| [(element_type, 0), (element_type, 1)]) {
        table.push(column(
            element_type,
            rows.iter().map(|(i, pair)| (cases[*i].operands == element_type).then_some(pair[side])),
        ));
    }
    let table: Vec<AnyColumn<'_>> = table.iter().map(AnyColumnBuffer::view).collect();
    let res = resources();
    let found = evaluate(&res, &table, |columns| {
        (0u16..).zip(cases).fold(Expr::null(result), |others, (i, case)| {
            let first = 1 + 2 * types.iter().position(|&element_type| element_type == case.operands).unwrap();
            columns[0].eq(i).if_else((case.expr)(&columns[first], &columns[first + 1]).cast(result), others)
        })
    });
    let found: Vec<u64> = match result {
        U64 => found.unwrap().into_typed::<u64>().unwrap().view().values().to_vec(&res).unwrap(),
        _ => bytemuck::cast_vec(found.unwrap().into_typed::<f64>().unwrap().view().values().to_vec(&res).unwrap()),
    };
    assert_eq!(found.len(), rows.len());
    for ((i, [a, b]), found) in rows.into_iter().zip(found) {
        let Case { operands, expr, oracle } = &cases[i];
        let expected = oracle(a, b).cast(result);
        assert!(
            found == expected.bits(),
            "{:?} of {operands} {a:?} and {b:?} is {found:#x}, not {expected:?}",
            expr(&Expr::column(0), &Expr::column(1))
        );
    }
}
