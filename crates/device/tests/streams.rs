//! One buffer on several streams and threads, on the device in `WARPLINE_DEVICE`.

use warpline_device::{Buffer, Device, Matrix, Resources};

const LEN: usize = 1 << 18;

fn streams<const N: usize>() -> [Resources; N] {
    let device = Device::from_env().unwrap();
    std::array::from_fn(|_| Resources::new(&device).unwrap())
}

/// Queues enough that a stream which fails to wait for this one is likely to overtake it.
fn keep_busy(res: &Resources) {
    let mut ballast = Buffer::filled(res, 4 * LEN, 0u32).unwrap();
    (1..30).for_each(|value| ballast.view_mut().fill(res, value).unwrap());
}

#[track_caller]
fn assert_all(res: &Resources, buffer: &Buffer<u32>, value: u32) {
    assert_eq!(buffer.to_vec(res).unwrap().into_iter().find(|&found| found != value), None, "expected {value}");
}

#[test]
fn reads_and_writes_keep_program_order_across_streams() {
    let streams = streams::<3>();
    let mut buffer = Buffer::filled(&streams[0], LEN, 0u32).unwrap();
    let mut copies = Vec::new();
    for round in 0..9 {
        let (writer, reader) = (&streams[round / 3], &streams[round % 3]);
        keep_busy(writer);
        buffer.view_mut().fill(writer, round as u32).unwrap();
        keep_busy(reader);
        copies.push(buffer.view().to_buffer(reader).unwrap());
    }
    (0..).zip(&copies).for_each(|(round, copy)| assert_all(&streams[1], copy, round));
}

#[test]
fn freed_memory_is_not_reused_under_a_reader() {
    let [owner, reader] = streams();
    let buffer = Buffer::filled(&owner, LEN, 1u32).unwrap();
    keep_busy(&reader);
    let copy = buffer.view().to_buffer(&reader).unwrap();
    drop(buffer);
    let reused = Buffer::filled(&owner, LEN, 2u32).unwrap();
    assert_all(&reader, &copy, 1);
    assert_all(&reader, &reused, 2);
}

#[test]
fn a_buffer_outlives_its_resources_and_its_device() {
    let buffer = {
        let [res] = streams();
        keep_busy(&res);
        Buffer::filled(&res, LEN, 3u32).unwrap()
    };
    streams::<2>().iter().for_each(|res| assert_all(res, &buffer, 3));
}

#[test]
fn many_threads_read_one_matrix() {
    let [res] = streams();
    let values: Vec<u32> = (0..4096).collect();
    let matrix = Matrix::from_host(&res, &values, 512).unwrap();
    std::thread::scope(|scope| {
        for (row, expected) in values.chunks(512).enumerate() {
            let (matrix, shared) = (matrix.clone(), &res);
            scope.spawn(move || {
                let own = Resources::new(shared.device()).unwrap();
                for res in [&own, shared].repeat(10) {
                    let copy = matrix.view().slice(row * 512..).slice(..512).to_buffer(res).unwrap();
                    assert_eq!(copy.to_vec(res).unwrap(), expected);
                }
            });
        }
    });
    drop(matrix);
    assert_eq!(res.device().used_bytes(), 0);
}

#[test]
fn an_event_orders_another_stream_and_times_its_own() {
    let [first, second] = streams();
    let start = first.record().unwrap();
    keep_busy(&first);
    let end = first.record().unwrap();
    second.wait_for(&end).and_then(|()| second.synchronize()).unwrap();
    assert!(end.is_reached().unwrap());
    assert!(!end.duration_since(&start).unwrap().is_zero() && start.duration_since(&end).unwrap().is_zero());
}

#[test]
fn a_future_is_ready_once_the_work_before_it_has_finished() {
    let [res] = streams();
    let queue = |_| {
        keep_busy(&res);
        drop(res.finished());
        (res.record().unwrap(), res.finished())
    };
    let waits: Vec<_> = (0..3).map(queue).collect();
    drop(res);
    let wait = move || waits.into_iter().all(|(event, done)| pollster::block_on(done).and(event.is_reached()).unwrap());
    assert!(std::thread::spawn(wait).join().unwrap());
}
