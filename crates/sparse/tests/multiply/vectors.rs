//! `dot` and `axpy`.

use warpline_sparse::{Buffer, Real, Scalar, axpby, axpy, dot};

use crate::common::{resources, sized};
use crate::oracle::{bits, numbers};

fn check<T: Real>(len: usize) {
    let res = resources();
    let (x, y) = (numbers::<T>(len + 1, 1), numbers::<T>(len + 1, 2));
    let (left, mut right) = (Buffer::from_host(&res, &x).unwrap(), Buffer::from_host(&res, &y).unwrap());
    let pairs = || x[1..].iter().zip(&y[1..]);

    let [sum, again] = [1, 3]
        .map(|threads| dot(&resources().with_threads(threads).unwrap(), left.slice(1..), right.slice(1..)).unwrap());
    let (found, exact) = (sum.to_vec(&res).unwrap()[0], pairs().map(|(x, y)| x.to_f64() * y.to_f64()).sum::<f64>());
    let rounding = if size_of::<T>() == 4 { 1e-7 * exact.abs() } else { 0.0 };
    assert!((found.to_f64() - exact).abs() <= rounding + 1e-15 * len as f64, "{found}, not {exact}, at length {len}");
    assert_eq!(bits(&again.to_vec(&res).unwrap()), bits(&[found]));

    let (half, alpha) = (T::from_f64(0.5), -Scalar::ratio(sum.view(), left.slice(..1)));
    axpby(&res, alpha, left.slice(1..), Scalar::on_device(left.slice(..1)) * half, right.slice_mut(1..)).unwrap();
    let blended = pairs().map(|(&left, &right)| -(found / x[0]) * left + half * x[0] * right);
    assert!(right.to_vec(&res).unwrap().into_iter().eq([y[0]].into_iter().chain(blended)), "at length {len}");
}

#[test]
fn dot_and_axpby_agree_with_plain_arithmetic_at_every_edge() {
    for len in [0, 1, 7, 9, 1023, 1025, 4096, 4097, sized(2_200_000, 20_000)] {
        check::<f32>(len);
        check::<f64>(len);
    }
}

#[test]
fn a_beta_of_zero_ignores_nan_in_y_and_zero_over_zero_is_zero() {
    let res = resources();
    let (x, mut y) = (Buffer::from_host(&res, &[0f32, 3.0]).unwrap(), Buffer::filled(&res, 2, f32::NAN).unwrap());
    let nothing = Scalar::ratio(x.slice(..1), x.slice(..1));
    axpby(&res, 2.0, x.view(), nothing, y.view_mut()).unwrap();
    axpy(&res, nothing, x.view(), y.view_mut()).unwrap();
    axpy(&res, 1.0, x.view(), y.view_mut()).unwrap();
    assert_eq!(y.to_vec(&res).unwrap(), [0.0, 9.0]);
}
