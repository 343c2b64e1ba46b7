//! A fatal fault ends the GPU's use for the whole process, so this test has a process to itself.

mod support;

use std::sync::Arc;

use warpline_device::memory::{AsyncMemory, DeviceMemory, PinnedMemory, Poisoned, Pool};
use warpline_device::{Buffer, Device, Error, ErrorKind, Grid, Kernel, Out, Resources, interop, kernel_params};

kernel_params! {
    struct TrapParams<'a> {
        out: Out<'a, u32>,
    }
}

fn every_call_reports_the_first_fault_and_everything_drops(device: &Device) {
    let pool = Arc::new(Pool::new(DeviceMemory));
    let devices = [
        device.clone(),
        device.with_memory(pool.clone()),
        device.with_memory(Poisoned::new(device.memory())),
        device.with_memory(AsyncMemory),
        device.with_memory(PinnedMemory),
    ];
    let all = devices.each_ref().map(|device| Resources::new(device).unwrap());
    let mut buffers = all.each_ref().map(|res| Buffer::filled(res, 100, 1u32).unwrap());
    let [res, other, ..] = &all;
    let borrowing = interop::resources_on(device, interop::cudarc_stream(other).unwrap()).unwrap();
    buffers.iter().for_each(|buffer| drop(buffer.to_vec(&borrowing).unwrap()));
    let event = res.record().unwrap();

    let kernel = Kernel::from_source("crash", r#"extern "C" __global__ void crash(const TrapParams p) { __trap(); }"#);
    let gpu = res.gpu().unwrap();
    // SAFETY: The kernel touches no memory.
    let launch = |blocks, out| unsafe { gpu.launch(kernel, 0, Grid::new(blocks, 1), TrapParams { out }) };
    launch(1, buffers[0].write(gpu).unwrap()).unwrap();
    let fault = pollster::block_on(res.finished()).unwrap_err();
    assert!(matches!(fault, Error::Fault { .. }) && fault.kind() == ErrorKind::Fatal, "{fault}");

    let mut outcomes = vec![
        launch(0, Out::null()),
        launch(1, Out::null()),
        event.synchronize(),
        event.is_reached().map(drop),
        event.duration_since(&event).map(drop),
        Resources::new(device).map(drop),
        Device::open(device.choice()).map(drop),
    ];
    for (res, buffer) in all.iter().zip(&mut buffers) {
        outcomes.extend([0, 1, 1 << 60].map(|len| Buffer::<u8>::with_capacity(res, len).map(drop)));
        outcomes.extend([
            res.synchronize(),
            res.record().map(drop),
            res.wait_for(&event),
            pollster::block_on(res.finished()),
            buffer.to_vec(res).map(drop),
            buffer.slice(..0).to_vec(res).map(drop),
            buffer.view_mut().fill(res, 2),
            buffer.view_mut().copy_from_host(res, &[3; 100]),
            buffer.resize(res, 200, 0),
            interop::raw_stream(res).map(drop),
            interop::cudarc_stream(res).map(drop),
        ]);
    }
    for (position, outcome) in outcomes.iter().enumerate() {
        assert_eq!(outcome.as_ref(), Err(&fault), "call {position}");
    }
    drop((event, borrowing, all, buffers, pool));
    assert_eq!(devices.map(|device| device.used_bytes()), [0; 5]);
}

fn main() {
    let name = "every_call_reports_the_first_fault_and_everything_drops";
    support::run(vec![support::needs_a_gpu(name, every_call_reports_the_first_fault_and_everything_drops)]);
}
