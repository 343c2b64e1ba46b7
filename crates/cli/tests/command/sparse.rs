use warpline_io::{Reals, SparseMatrix, SparseWriter, Values, read_sparse, read_vectors};

use crate::sandbox::Sandbox;

/// `a.mtx` is (1 0 2; 0 -3 0) with an unsorted, repeated entry, and `b.npz` is the f32 matrix (0 4 0; 0 3 0).
fn with_matrices() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 4\n1 3 1.5\n2 2 -3\n1 1 1\n1 3 0.5\n");
    sandbox.write("column.mtx", "%%MatrixMarket matrix array integer general\n3 1\n10\n0\n100\n");
    let b = SparseMatrix::new(vec![0, 1, 2], vec![1, 1], Reals::F32(vec![4.0, 3.0]), 3).unwrap();
    SparseWriter::new(sandbox.path("b.npz")).unwrap().stage(&b).unwrap().publish().unwrap();
    sandbox
}

#[test]
fn sums_and_products_are_sorted_and_merged() {
    let sandbox = with_matrices();
    for (args, name, offsets, columns, values, width) in [
        ("add a.mtx b.npz", "c.mtx.gz", vec![0, 3, 4], vec![0, 1, 2, 1], Reals::F64(vec![1.0, 4.0, 2.0, 0.0]), 3),
        ("add b.npz b.npz", "c.npz", vec![0, 1, 2], vec![1, 1], Reals::F32(vec![8.0, 6.0]), 3),
        ("multiply a.mtx column.mtx", "c.mtx", vec![0, 1, 1], vec![0], Reals::F64(vec![210.0]), 1),
    ] {
        let summary = sandbox.succeed(&format!("sparse {args} -o {name} --json")).summary();
        assert_eq!(summary["entries"], columns.len());
        assert_eq!(
            read_sparse(sandbox.path(name)).unwrap(),
            SparseMatrix::new(offsets, columns, values, width).unwrap()
        );
    }
}

#[test]
fn distances_have_a_row_for_each_row_of_the_first_matrix() {
    let sandbox = with_matrices();
    for (args, expected) in [
        ("a.mtx b.npz --metric CityBlock", [7.0, 6.0, 7.0, 6.0]),
        ("b.npz --metric minkowski --p 1", [0.0, 1.0, 1.0, 0.0]),
        ("a.mtx b.npz --metric dot", [0.0, 0.0, -12.0, -9.0]),
    ] {
        sandbox.succeed(&format!("sparse distance {args} -o d.npy"));
        assert_eq!(read_vectors(sandbox.path("d.npy")).unwrap().into_values(), Values::F32(expected.into()), "{args}");
    }
}

#[test]
fn distances_larger_than_the_memory_limit_stream_to_their_file() {
    let (sandbox, rows) = (Sandbox::new(), 200u64);
    let values = Reals::F64((0..rows).map(|row| row as f64).collect());
    let matrix = SparseMatrix::new((0..=rows).collect(), vec![0; rows as usize], values, 1).unwrap();
    SparseWriter::new(sandbox.path("a.npz")).unwrap().stage(&matrix).unwrap().publish().unwrap();
    sandbox.succeed("sparse distance a.npz --metric manhattan -o d.npy --memory-limit 200KB");
    let expected = (0..rows * rows).map(|cell| (cell / rows).abs_diff(cell % rows) as f32).collect();
    assert!(read_vectors(sandbox.path("d.npy")).unwrap().into_values() == Values::F32(expected));
}

#[test]
fn bad_matrices_are_named_with_their_file_and_numbers() {
    let sandbox = with_matrices();
    sandbox.write("bad.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n3 1 1\n");
    for (args, words) in [
        ("add a.mtx column.mtx -o c.npz", &["a.mtx is 2 x 3", "column.mtx is 3 x 1"][..]),
        ("multiply a.mtx b.npz -o c.npz", &["a.mtx is 2 x 3", "b.npz is 2 x 3"]),
        ("add a.mtx bad.mtx -o c.npz", &["bad.mtx, line 3", "row is 3"]),
        ("add a.mtx b.npz -o c.npy", &["c.npy", ".npz"]),
        ("add a.mtx b.npz -o a.mtx", &["both an input and an output"]),
        ("distance a.mtx column.mtx --metric dot -o d.npy", &["2 x 3", "3 x 1"]),
        ("distance b.npz a.mtx --metric hellinger -o d.npy", &["a.mtx", "row 1", "-3"]),
        ("distance a.mtx --metric minkowski --p -1 -o d.npy", &["-1", "above 0"]),
        ("distance a.mtx --metric cosine --p 3 -o d.npy", &["--p", "minkowski"]),
    ] {
        sandbox.fail(&format!("sparse {args}"), words);
    }
}
