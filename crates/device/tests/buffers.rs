//! Buffers, views and matrices, on the device in `WARPLINE_DEVICE`.

use std::fmt::Debug;

use warpline_device::{Buffer, Device, Error, Matrix, Plain, Resources, f16};

fn resources() -> Resources {
    Resources::new(&Device::from_env().unwrap()).unwrap()
}

fn bytes(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

#[test]
fn copies_keep_every_byte() {
    let res = resources();
    // Transfers change method at 2 MiB, and CPU copies at 4 MiB.
    for len in [0, 1, 255, 256, 257, 2 << 20, (2 << 20) + 1, (4 << 20) + 3] {
        let values = bytes(len);
        let buffer = Buffer::from_host(&res, &values).unwrap();
        assert_eq!((buffer.len(), buffer.capacity(), buffer.is_empty()), (len, len, len == 0));
        assert!(buffer.to_vec(&res).unwrap() == values, "len={len}");
        let tail = buffer.slice(len / 3..).to_buffer(&res).unwrap();
        assert!(tail.to_vec(&res).unwrap() == values[len / 3..], "len={len}");
    }
}

#[test]
fn a_host_slice_is_finished_with_on_return() {
    let res = resources();
    let mut values = vec![0u32; 100_000];
    // Together these go round the staging memory more than once.
    let upload = |round| {
        values.fill(round);
        Buffer::from_host(&res, &values).unwrap()
    };
    let buffers: Vec<_> = (0..25).map(upload).collect();
    for (round, buffer) in (0..).zip(buffers) {
        assert!(buffer.to_vec(&res).unwrap() == [round; 100_000], "round={round}");
    }
}

#[test]
fn a_fill_writes_its_view_and_nothing_else() {
    fn check<T: Plain + PartialEq + Debug>(res: &Resources, outer: T, inner: T) {
        for len in [2, 3, 1000, 70_001] {
            let mut buffer = Buffer::filled(res, len, outer).unwrap();
            buffer.slice_mut(1..len - 1).fill(res, inner).unwrap();
            let mut expected = vec![outer; len];
            expected[1..len - 1].fill(inner);
            assert!(buffer.to_vec(res).unwrap() == expected, "len={len} outer={outer:?} inner={inner:?}");
        }
    }
    let res = resources();
    check(&res, 0u8, 7);
    check(&res, u32::MAX, 0);
    check(&res, f32::INFINITY, -1.5);
    check(&res, f16::ONE, f16::MIN);
    check(&res, 1u64 << 40, 3);
    check(&res, [1u8, 2, 3], [4, 5, 6]);
    assert!(Buffer::filled(&res, 600_000, 5u64).unwrap().to_vec(&res).unwrap() == vec![5; 600_000]);
}

#[test]
fn views_nest_and_copy() {
    let res = resources();
    let source = Buffer::from_host(&res, &[10u16, 11, 12, 13, 14]).unwrap();
    let mut target = Buffer::filled(&res, 6, 0u16).unwrap();
    let mut tail = target.slice_mut(1..);
    tail.slice_mut(1..=2).copy_from(&res, source.slice(2..).slice(1..)).unwrap();
    let error = tail.copy_from(&res, source.slice(..2)).unwrap_err();
    assert_eq!(error.to_string(), "source has 2 elements, but the target has 5");
    assert_eq!(tail.view().to_vec(&res).unwrap(), [0, 13, 14, 0, 0]);
    assert!(source.slice(5..).is_empty());
}

#[test]
fn only_the_length_is_visible() {
    let res = resources();
    let mut buffer = Buffer::<i32>::with_capacity(&res, 4).unwrap();
    assert_eq!((buffer.to_vec(&res).unwrap(), buffer.capacity()), (vec![], 4));
    // SAFETY: The next line writes all three.
    unsafe { buffer.set_len(3) };
    buffer.view_mut().fill(&res, -2).unwrap();
    buffer.truncate(2);
    buffer.truncate(9);
    assert_eq!((buffer.to_vec(&res).unwrap(), buffer.capacity()), (vec![-2, -2], 4));
}

#[test]
fn casts_keep_the_bytes() {
    let res = resources();
    let mut buffer = Buffer::from_host(&res, &bytes(12)).unwrap();
    assert_eq!(buffer.slice(4..8).cast::<u32>().to_vec(&res).unwrap(), [u32::from_ne_bytes([4, 5, 6, 7])]);
    // Four-byte elements that are not on a four-byte boundary.
    buffer.slice_mut(1..9).cast::<[u8; 4]>().fill(&res, [9, 8, 7, 6]).unwrap();
    assert_eq!(buffer.into_cast::<[u8; 6]>().to_vec(&res).unwrap(), [[0, 9, 8, 7, 6, 9], [8, 7, 6, 9, 10, 11]]);
}

#[test]
#[should_panic(expected = "range 1..4 is out of bounds for length 3")]
fn a_slice_cannot_pass_its_view() {
    Buffer::filled(&resources(), 8, 0u8).unwrap().slice(..3).slice(1..4);
}

#[test]
#[should_panic(expected = "not aligned")]
fn a_cast_must_be_aligned() {
    Buffer::filled(&resources(), 8, 0u8).unwrap().slice(1..5).cast::<u32>();
}

#[test]
fn a_matrix_has_whole_rows_and_shares_them() {
    let res = resources();
    let values = bytes(6);
    let matrix = Matrix::from_host(&res, &values, 3).unwrap();
    let clone = matrix.clone();
    drop(matrix);
    assert_eq!((clone.rows(), clone.dim(), res.device().peak_bytes()), (2, 3, 6));
    assert_eq!(clone.to_vec(&res).unwrap(), values);
    assert_eq!(Matrix::<f32>::from_host(&res, &[], 3).unwrap().rows(), 0);
    for dim in [0, 4, 7] {
        assert!(matches!(Matrix::from_host(&res, &values, dim), Err(Error::InvalidArgument { name: "dim", .. })));
    }
}

#[test]
fn large_transfers_keep_every_byte() {
    let res = resources();
    // Large enough for a second thread, and not a whole number of chunks.
    let values: Vec<u32> = (0..(33 << 18) + 5).collect();
    let mut buffer = Buffer::filled(&res, values.len() + 1, 7u32).unwrap();
    buffer.slice_mut(1..).copy_from_host(&res, &values).unwrap();
    let mut found = vec![0; buffer.len()];
    buffer.view().copy_to_host(&res, &mut found).unwrap();
    assert!(found[0] == 7 && found[1..] == values);
    assert!(buffer.view().copy_to_host(&res, &mut []).is_err() && buffer.view_mut().copy_from_host(&res, &[]).is_err());
}

#[test]
fn a_buffer_grows_and_shrinks_like_a_vec() {
    let (streams, mut random) = ([resources(), resources()], fastrand::Rng::with_seed(1));
    let (mut buffer, mut expected) = (Buffer::<u16>::with_capacity(&streams[0], 0).unwrap(), Vec::new());
    for round in 0..200 {
        let res = &streams[random.usize(..2)];
        let values: Vec<u16> = (0..random.u16(..40)).map(|i| round + i).collect();
        match random.u8(..5) {
            0 => buffer.extend_from_host(res, &values).map(|()| expected.extend(&values)),
            1 => buffer
                .extend_from(res, Buffer::from_host(res, &values).unwrap().view())
                .map(|()| expected.extend(&values)),
            2 => buffer.resize(res, 3 * values.len(), round).map(|()| expected.resize(3 * values.len(), round)),
            3 => {
                buffer.reserve(res, values.len()).map(|()| assert!(buffer.capacity() >= expected.len() + values.len()))
            }
            _ => buffer.shrink_to_fit(res).map(|()| assert_eq!(buffer.capacity(), expected.len())),
        }
        .unwrap();
        assert_eq!(buffer.to_vec(res).unwrap(), expected, "round={round}");
    }
}

#[test]
fn growth_takes_only_what_fits_and_a_refusal_changes_nothing() {
    let res = Resources::new(&Device::from_env().unwrap().with_memory_limit(25)).unwrap();
    let mut buffer = Buffer::filled(&res, 10, 1u8).unwrap();
    buffer.resize(&res, 11, 1).unwrap();
    let error = buffer.resize(&res, 15, 2).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { wanted: 15, used: 11, limit: Some(25), .. }), "{error}");
    assert!(matches!(buffer.reserve(&res, usize::MAX), Err(Error::InvalidArgument { name: "length", .. })));
    assert_eq!((buffer.to_vec(&res).unwrap(), buffer.capacity()), (vec![1; 11], 11));
}

#[test]
fn a_matrix_gives_its_rows_and_then_its_values() {
    let res = resources();
    let matrix = Matrix::from_host(&res, &bytes(6), 2).unwrap();
    assert_eq!(matrix.row(1).to_vec(&res).unwrap(), [2, 3]);
    assert_eq!(matrix.slice_rows(1..).to_vec(&res).unwrap(), [2, 3, 4, 5]);
    matrix.clone().into_buffer(&res).unwrap().view_mut().fill(&res, 9).unwrap();
    let values = matrix.into_buffer(&res).unwrap();
    assert_eq!((values.to_vec(&res).unwrap(), res.device().used_bytes()), (bytes(6), 6));
    assert_eq!(Matrix::filled(&res, 2, 3, 4u8).unwrap().to_vec(&res).unwrap(), [4; 6]);
    assert!(matches!(Matrix::filled(&res, usize::MAX, 2, 0u8), Err(Error::InvalidArgument { name: "rows", .. })));
}

#[test]
fn a_zero_copy_buffer_is_read_and_written_in_stream_order() {
    let (res, most) = (resources(), warpline_device::MOST_ZERO_COPY_BYTES);
    for len in [0, 1, most, most + 1] {
        // Each may get the block that the last one's queued copy had yet to read.
        let copy =
            |first| Buffer::zero_copy(&res, &bytes(len + first)[first..]).unwrap().view().to_buffer(&res).unwrap();
        for (first, copy) in [0, 1, 2].map(copy).into_iter().enumerate() {
            let mut target = Buffer::zero_copy(&res, &vec![9; len]).unwrap();
            target.view_mut().copy_from(&res, copy.view()).unwrap();
            assert!(target.to_vec(&res).unwrap() == bytes(len + first)[first..], "len={len}");
        }
    }
}
