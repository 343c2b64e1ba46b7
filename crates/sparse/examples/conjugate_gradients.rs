//! Heat spreads over a square plate with cold edges, by implicit time steps that grow longer.
//!
//! Each step solves `(mass + dt * stiffness) next = mass * heat` by conjugate gradients. One add plan serves every step,
//! and the solver's scalars stay on the device, so the host waits only to look at the residual now and then.

use std::f64::consts::PI;

use warpline_sparse::{
    AddPlan, Buffer, Coo, Csr, Device, Resources, Result, Scalar, axpby, axpy, dot, dot_into, multiply_vector,
    multiply_vector_into,
};

/// Points along each edge.
const SIDE: u32 = 100;
const POINTS: usize = (SIDE * SIDE) as usize;
const SPACING: f64 = 1.0 / (SIDE + 1) as f64;
const ITERATIONS_BETWEEN_WAITS: usize = 10;

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let mass = stencil(&res, &[(0, 0, SPACING * SPACING)])?;
    let stiffness = stencil(&res, &[(0, 0, 4.0), (-1, 0, -1.0), (1, 0, -1.0), (0, -1, -1.0), (0, 1, -1.0)])?;
    let plan = AddPlan::new(&res, mass.pattern(), stiffness.pattern())?;
    let mut system = Csr::new(plan.pattern().clone(), Buffer::filled(&res, plan.pattern().entries(), 0.0)?)?;

    let is_hot = |at: u32| (SIDE / 4..SIDE / 2).contains(&at);
    let start: Vec<f64> = (0..SIDE * SIDE).map(|at| f64::from(is_hot(at / SIDE) && is_hot(at % SIDE))).collect();
    let mut heat = Buffer::from_host(&res, &start)?;
    let (mut time, mut expected) = (0.0, slowest_mode(&start));
    println!("{POINTS} points on {}", res.device().name());
    for step in 0..8 {
        let dt = 1e-4 * f64::from(1 << step);
        plan.run_into(&res, 1.0, &mass, dt, &stiffness, &mut system)?;
        let load = multiply_vector(&res, &mass, heat.view())?;
        let iterations = solve(&res, &system, load, &mut heat)?;

        time += dt;
        expected /= 1.0 + dt * 8.0 * ((PI * SPACING / 2.0).sin() / SPACING).powi(2);
        let now = heat.to_vec(&res)?;
        println!(
            "time {time:.4}: hottest {:.4}, after {iterations} iterations",
            now.iter().copied().fold(0.0, f64::max)
        );
        assert!((slowest_mode(&now) / expected - 1.0).abs() < 1e-8, "the slowest mode decays at a known rate");
    }
    Ok(())
}

/// Improves `x` until `a * x` is `b`, and returns the number of iterations. `a` is symmetric and positive definite.
fn solve(res: &Resources, a: &Csr<f64>, b: Buffer<f64>, x: &mut Buffer<f64>) -> Result<usize> {
    let target = 1e-20 * dot(res, b.view(), b.view())?.to_vec(res)?[0];
    let mut residual = b;
    multiply_vector_into(res, -1.0, a, x.view(), 1.0, residual.view_mut())?;
    let (mut direction, mut image) = (residual.view().to_buffer(res)?, Buffer::filled(res, a.rows(), 0.0)?);
    let mut square = dot(res, residual.view(), residual.view())?;
    let (mut last_square, mut curvature) = (Buffer::filled(res, 1, 0.0)?, Buffer::filled(res, 1, 0.0)?);

    let mut iterations = 0;
    while iterations % ITERATIONS_BETWEEN_WAITS != 0 || square.to_vec(res)?[0] > target {
        multiply_vector_into(res, 1.0, a, direction.view(), 0.0, image.view_mut())?;
        dot_into(res, direction.view(), image.view(), curvature.view_mut())?;
        let length = Scalar::ratio(square.view(), curvature.view());
        axpy(res, length, direction.view(), x.view_mut())?;
        axpy(res, -length, image.view(), residual.view_mut())?;
        std::mem::swap(&mut square, &mut last_square);
        dot_into(res, residual.view(), residual.view(), square.view_mut())?;
        axpby(res, 1.0, residual.view(), Scalar::ratio(square.view(), last_square.view()), direction.view_mut())?;
        iterations += 1;
    }
    Ok(iterations)
}

/// The matrix that joins each point to those at these distances down and across, with these weights.
fn stencil(res: &Resources, weights: &[(i32, i32, f64)]) -> Result<Csr<f64>> {
    let moved = |at: u32, by| at.checked_add_signed(by).filter(|&at| at < SIDE);
    let (mut rows, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for point in 0..SIDE * SIDE {
        for &(down, across, weight) in weights {
            if let (Some(y), Some(x)) = (moved(point / SIDE, down), moved(point % SIDE, across)) {
                rows.push(point);
                columns.push(y * SIDE + x);
                values.push(weight);
            }
        }
    }
    Coo::from_host(res, &rows, &columns, &values, (POINTS, POINTS))?.to_csr(res)
}

/// How much of `heat` has the shape of half a sine wave each way.
fn slowest_mode(heat: &[f64]) -> f64 {
    let wave = |at: u32| (PI * SPACING * f64::from(at + 1)).sin();
    (0..).zip(heat).map(|(point, heat)| heat * wave(point / SIDE) * wave(point % SIDE)).sum()
}
