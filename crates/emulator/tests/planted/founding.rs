//! The five faults, all shipped by well-tested libraries, that Warpline set out to catch.

use crate::cuda::{self, CUresult, DEFAULT, Kernel, download, unwritten, upload};

planted! {
    limit_set_at_each_launch: "limit-race", |bug| {
        let kernel = Kernel::load("produce", false);
        for needed in [100_000, 60_000] {
            let search = move || {
                cuda::start();
                assert_eq!(kernel.set_shared_limit(if bug { needed } else { 227 << 10 }), CUresult::CUDA_SUCCESS);
                kernel.launch(cuda::stream(), [1, 32, needed as u32], &[unwritten(32)]);
            };
            std::thread::spawn(search).join().unwrap();
        }
    };

    doubles_after_ints: "misaligned", |bug| {
        let (kernel, out) = (Kernel::load("doubles_after_ints", bug), unwritten(1));
        for length in [4, 5] {
            kernel.launch(DEFAULT, [1, 32, 64], &[length.into(), out]);
            assert_eq!(download(out, 1), [length]);
        }
    };

    sums_not_cleared: "unwritten", |bug| {
        let (kernel, sums) = (Kernel::load("sums_not_cleared", bug), unwritten(2));
        kernel.launch(DEFAULT, [1, 5, 0], &[upload(&[1, 0, 1, 1, 1]), upload(&[1, 2, 3, 10, 20]), sums]);
        assert_eq!(download(sums, 2), [2, 34]);
    };

    padding_sorts_in: "out-of-bounds", |bug| {
        let (kernel, out) = (Kernel::load("padding_sorts_in", bug), unwritten(5));
        kernel.launch(DEFAULT, [1, 8, 0], &[upload(&[1, 0, 0, 1, 1]), 5, out]);
        assert_eq!(download(out, 5), [0, 0, 1, 1, 1]);
    };

    announced_before_loading: "race", |bug| {
        const TILES: u32 = 150;
        let kernel = Kernel::load("announced_before_loading", bug);
        let rows: Vec<[u32; 2]> = (0..TILES * 32).map(|row| [row % 5, row]).collect();
        let kept: Vec<u32> = rows.iter().filter(|row| row[0] != 0).flatten().copied().collect();
        let in_place = upload(rows.as_flattened());
        kernel.launch(DEFAULT, [TILES, 32, 0], &[in_place, upload(&[0; TILES as usize + 1])]);
        assert_eq!(download(in_place, kept.len()), kept);
    };
}
