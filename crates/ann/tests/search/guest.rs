//! Inside another program: its element types, its memory and its forks.

use bytemuck::cast_slice;
use warpline_ann::warpline_device::interop;
use warpline_ann::{AnyMatrix, Buffer, BuildParams, ElementType, ErrorKind, Index, Matrix, Metric, SearchParams, f16};

use crate::support::{Found, Random, resources, sized};

#[test]
fn a_matrix_of_a_run_time_type_is_built_added_and_searched() {
    let (res, halves) = (resources(), [1.0, 2.0, 9.0].map(f16::from_f32));
    let vectors = AnyMatrix::from_host(&res, ElementType::F16, cast_slice(&halves), 1).unwrap();
    assert_eq!(
        (vectors.element_type(), vectors.rows(), vectors.dim(), vectors.bytes().len()),
        (ElementType::F16, 3, 1, 6)
    );
    assert_eq!(vectors.downcast::<f16>().unwrap().to_vec(&res).unwrap(), halves);
    assert!(vectors.downcast::<f32>().is_none());

    let index = Index::build_any(&res, &vectors, Some(&[10, 20, 30]), &BuildParams::new(Metric::L2)).unwrap();
    index.add_any(&res, &Matrix::from_host(&res, &[5u8], 1).unwrap().into(), Some(&[40])).unwrap();
    let floats = Matrix::from_host(&res, &[6.0f32], 1).unwrap().into();
    for queries in [floats, AnyMatrix::from_host(&res, ElementType::I8, &[6], 1).unwrap()] {
        let (ids, distances) = index.search(&res, &queries, &SearchParams::new(2)).unwrap().into_buffers();
        assert_eq!((ids.to_vec(&res).unwrap(), distances.to_vec(&res).unwrap()), (vec![40, 30], vec![1.0, 9.0]));
    }
    for (bytes, dim) in [(7, 1), (12, 2)] {
        let refused = AnyMatrix::from_host(&res, ElementType::F32, &vec![0; bytes], dim).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::InvalidInput, "{refused}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn foreign_rows_at_their_own_alignment_give_the_same_hits() {
    let (res, dim) = (resources(), sized(128, 16));
    let (rows, queries) = Random::new(1).gaussian(sized(5000, 70), dim).hold_out(10);
    let own = [&rows, &queries].map(|data| data.matrix(&res, |value| value).unwrap());
    let foreign = own.each_ref().map(|matrix| {
        let mut owner = Buffer::filled(&res, 1, 0f32).unwrap();
        owner.extend_from(&res, matrix.view()).unwrap();
        let (address, len) = (interop::address(&res, owner.slice(1..)).unwrap(), owner.len() - 1);
        // SAFETY: The owner holds `len` values there, which were written on this stream.
        unsafe { AnyMatrix::from_raw(&res, ElementType::F32, address, len, dim, owner) }.unwrap()
    });
    let [expected, found] = [own.map(AnyMatrix::from), foreign].map(|[rows, queries]| {
        let index = Index::build_any(&res, &rows, None, &BuildParams::new(Metric::L2).degree(8)).unwrap();
        let all = [SearchParams::new(5).exact(), SearchParams::new(5).beam(16)];
        all.map(|params| Found::read(&res, &index.search(&res, &queries, &params).unwrap()))
    });
    assert_eq!(found, expected);
}

#[cfg(unix)]
#[test]
fn a_forked_child_gets_an_error_from_an_index_and_a_searcher() {
    use warpline_ann::{Error, Searcher, SearcherParams};

    let (res, params) = (resources(), SearchParams::new(1));
    let rows = Matrix::from_host(&res, &[1.0f32, 2.0], 1).unwrap();
    let index = Index::build(&res, &rows, &BuildParams::new(Metric::L2).exact_only()).unwrap().into();
    let searcher = Searcher::new(res.device(), &SearcherParams::new()).unwrap();
    // SAFETY: The child makes only calls that must wait for no other thread, and then ends without unwinding.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: A hang then ends the child, and so fails the test.
        unsafe { libc::alarm(20) };
        let outcomes = [
            searcher.search(&index, &[1.0], &params).map(drop),
            index.search(&res, &rows, &params).map(drop),
            index.delete(&res, &[0]).map(drop),
            Index::build(&res, &rows, &BuildParams::new(Metric::L2)).map(drop),
        ];
        drop((searcher, index));
        let wrong = outcomes.iter().position(|outcome| *outcome != Err(Error::Forked));
        // SAFETY: The call has no preconditions.
        unsafe { libc::_exit(wrong.map_or(0, |position| position as i32 + 1)) };
    }
    let mut status = 0;
    // SAFETY: The call writes one integer through a valid pointer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0, "call {} of the child, or signal {}", libc::WEXITSTATUS(status), libc::WTERMSIG(status));
    assert_eq!(searcher.search(&index, &[1.9], &params).unwrap()[0].id, 1);
}

#[cfg(unix)]
#[test]
fn a_forked_child_neither_keeps_a_files_lock_nor_releases_it() {
    use warpline_ann::{Error, FileError, IndexFile};

    let (_res, folder) = (resources(), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.index");
    let file = IndexFile::lock(&path).unwrap();
    // SAFETY: One child only sleeps, and the other waits for no thread. Both end without unwinding.
    let (sleeper, status) = unsafe {
        let sleeper = libc::fork();
        if sleeper == 0 {
            libc::_exit(libc::sleep(60) as i32);
        }
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::alarm(20);
            let is_refused = matches!(IndexFile::lock(&path), Err(FileError::Device(Error::Forked)));
            drop(file);
            libc::_exit((!is_refused).into());
        }
        libc::waitpid(child, &mut status, 0);
        (sleeper, status)
    };
    let was_held = IndexFile::try_lock(&path).unwrap().is_none();
    drop(file);
    let is_free = IndexFile::try_lock(&path).unwrap().is_some();
    // SAFETY: It is this test's own child.
    unsafe { libc::kill(sleeper, libc::SIGKILL) };
    assert_eq!((status, was_held, is_free), (0, true, true));
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_with_no_context_is_left_with_none() {
    let res = resources();
    let rows = Matrix::from_host(&res, &[1.0f32, 2.0], 1).unwrap();
    let index = Index::build(&res, &rows, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    index.add(&res, &rows).unwrap();
    index.search(&res, &rows, &SearchParams::new(1)).unwrap();
    index.search_one(&res, &[1.0], &SearchParams::new(1)).unwrap();
    assert_eq!(interop::cudarc::driver::result::ctx::get_current(), Ok(None));
}
