//! The index file, and what can happen to it.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use warpline_ann::{BuildParams, Device, FileError, Index, IndexFile, Metric, Resources, SearchParams};
use warpline_device::CancelToken;

use crate::model::{Model, bytes_of, floats, labels, search_each};
use crate::support::{Data, METRICS, Random, TYPES, limited_resources, resources, search, sized, through_graph};

/// An index that has nearly all that a file can hold, and its model. The fixture was saved from it.
pub fn varied(res: &Resources) -> (Model, Index) {
    let row = |row: usize, column: usize| ((row % 36) * (column + 3) * 7 % 41) as f32;
    let (rows, params) = (Data::from_fn(40, 3, row), BuildParams::new(Metric::L2).degree(4));
    let (mut model, index) = Model::labelled(res, &rows, labels(0..40), &params);
    index.recalibrate(res, &floats(res, &rows.slice(0..4).map(|_, _, value| value + 0.5))).unwrap();
    for (first, count) in [(39, 2), (40, 1)] {
        let (more, ids) =
            (Data::from_fn(count, 3, |row, _| (first + row) as f32), labels(first as u64..(first + count) as u64));
        index.add_labelled(res, &floats(res, &more), &ids).unwrap();
        model.add(&more, &ids);
    }
    (model, index)
}

#[test]
fn a_loaded_index_gives_the_same_hits_and_the_same_bytes_on_any_device() {
    let (res, cpu, mut random) = (resources(), Resources::new(&Device::cpu()).unwrap(), Random::new(1));
    for ((element, metric), dim) in TYPES.into_iter().zip(METRICS.into_iter().cycle()).zip([128, 5, 17, 1]) {
        let (rows, queries) = random.noise(element, sized(1100, 84), dim).hold_out(sized(100, 4));
        let model = Model::numbered(&rows, metric);
        for (writer, reader) in [(&res, &cpu), (&cpu, &res)].into_iter().take(1 + usize::from(res.device().is_gpu())) {
            let index = rows.index(writer, &BuildParams::new(metric).degree(12)).unwrap();
            let (bytes, params) = (bytes_of(writer, &index), through_graph(&index, 10, 0.9));
            let again = Index::read(writer, &bytes[..]).unwrap();
            assert_eq!(again.stats().segments, index.stats().segments);
            assert_eq!(search(writer, &again, &queries, &params), search(writer, &index, &queries, &params));
            let moved = Index::read(reader, &bytes[..]).unwrap();
            model.assert_recall(&queries, &search(reader, &moved, &queries, &through_graph(&moved, 10, 0.9)), 0.9);
            assert!(bytes_of(reader, &moved) == bytes);
        }
    }
}

#[test]
fn the_file_of_version_one_still_opens() {
    let (res, (model, _)) = (resources(), varied(&Resources::new(&Device::cpu()).unwrap()));
    let index = Index::read(&res, &include_bytes!("version-1.index")[..]).unwrap();
    assert_eq!((index.segments(), index.deleted_rows(), index.is_labelled()), (2, 1, true));
    let queries = model.rows.slice(36..39);
    model.assert_matches(&res, &index, &queries);
    model.assert_nearest(&queries, &search_each(&res, &index, &queries, &SearchParams::new(3).beam(40), 3));
}

#[test]
fn indexes_are_read_from_a_stream_one_after_another() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(7).read(room)
        }
    }
    let res = resources();
    let empty = Data::new([], 9).index(&res, &BuildParams::new(Metric::Dot)).unwrap();
    let bytes = [bytes_of(&res, &varied(&res).1), bytes_of(&res, &empty)].concat();
    let mut stream = Trickle(&bytes);
    let shapes = [(); 2].map(|()| Index::read(&res, &mut stream).unwrap()).map(|index| (index.len(), index.dim()));
    assert_eq!((shapes, stream.0.len()), ([(41, 3), (0, 9)], 0));
}

#[test]
fn a_file_cut_anywhere_or_with_any_bit_flipped_is_refused_with_the_cause() {
    let (res, bytes) = (limited_resources(usize::MAX), bytes_of(&resources(), &varied(&resources()).1));
    const MAGIC: std::ops::Range<usize> = 8..62;
    for at in (0..bytes.len()).step_by(sized(1, 37)).chain([bytes.len() - 1]) {
        match Index::read(&res, &bytes[..at]).unwrap_err() {
            FileError::NotAnIndex => assert!(at < MAGIC.end),
            FileError::Truncated { found, needed, .. } => assert!(found == at as u64 && needed > found),
            other => panic!("cut at {at}: {other}"),
        }
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        match Index::read(&res, &flipped[..]).unwrap_err() {
            FileError::NotAnIndex => assert!(MAGIC.contains(&at)),
            FileError::Truncated { .. } => assert!(at < MAGIC.start),
            other => assert!(matches!(other, FileError::Damaged { .. }), "flipped at {at}: {other}"),
        }
    }
    assert_eq!(res.device().used_bytes(), 0);
}

#[test]
fn a_file_of_the_wrong_length_is_refused_before_anything_is_allocated() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), bytes_of(&resources(), &varied(&resources()).1));
    let path = folder.path().join("index");
    let open = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        (Index::is_index_file(&path), Index::open(&limited_resources(0), &path).unwrap_err())
    };
    assert!(matches!(open(&bytes[..bytes.len() - 1]), (true, FileError::Truncated { .. })));
    assert!(matches!(open(&[&bytes[..], &[0]].concat()), (true, FileError::Damaged { .. })));
    assert!(matches!(open(b"1,2,3\n"), (false, FileError::NotAnIndex)));
}

#[test]
fn a_save_that_fails_leaves_the_old_file_and_no_other() {
    let (res, folder) = (resources(), tempfile::tempdir().unwrap());
    let ((model, index), path) = (varied(&res), folder.path().join("index"));
    // What a killed process would have left.
    fs::write(folder.path().join("index.warpline-tmp"), "half").unwrap();
    index.save(&res, &path).unwrap();
    let before = fs::read(&path).unwrap();
    index.delete(&res, &model.ids[..1]).unwrap();

    let token = CancelToken::new();
    let cancelling = Resources::new(res.device()).unwrap().with_cancel(token.clone());
    let cancelling =
        cancelling.with_progress(move |report| _ = (report.done() > report.total() / 2).then(|| token.cancel()));
    assert!(matches!(index.save(&cancelling, &path), Err(FileError::Device(_))));
    assert!(fs::read(&path).unwrap() == before);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "only the index and its lock should be there");

    let full_disk = index.write(&res, &mut [0; 3000][..]).unwrap_err();
    assert!(matches!(full_disk, FileError::Io(cause) if cause.kind() == io::ErrorKind::WriteZero));
    for path in [folder.path().into(), folder.path().join("absent/index")] {
        assert!(matches!(index.save(&res, path), Err(FileError::Io(_))));
    }
}

/// The test runs itself again, to save for ever, and kills that process.
#[test]
fn a_process_that_is_killed_while_it_saves_leaves_a_whole_index() {
    const TARGET: &str = "WARPLINE_TEST_SAVE_TO";
    let res = Resources::new(&Device::cpu()).unwrap();
    let build =
        |rows| Data::from_fn(rows, 64, |row, _| row as f32).index(&res, &BuildParams::new(Metric::L2).exact_only());
    let indexes = [1000, 2000].map(|rows| build(rows).unwrap());
    if let Some(path) = env::var_os(TARGET) {
        let parent_is_gone = |_: &&Index| io::stderr().write_all(b".").is_err();
        return indexes
            .iter()
            .cycle()
            .take_while(|index| !parent_is_gone(index))
            .for_each(|index| index.save(&res, &path).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index");
    for delay in (0..sized(12, 2)).map(|round| Duration::from_micros(250 * round)) {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "file::a_process_that_is_killed_while_it_saves_leaves_a_whole_index"]);
        let mut saver = command.env(TARGET, &path).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        // Its second save has begun, which it can only have if the lock of the last one killed is gone.
        saver.stderr.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
        thread::sleep(delay);
        saver.kill().and_then(|()| saver.wait()).unwrap();
        assert!(matches!(Index::open(&res, &path).unwrap().len(), 1000 | 2000));
    }
}

#[cfg(unix)]
#[test]
fn a_save_through_a_link_keeps_the_link_the_lock_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (res, folder) = (resources(), tempfile::tempdir().unwrap());
    let (index, [path, link]) = (varied(&res).1, ["index", "link"].map(|name| folder.path().join(name)));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&path, &link).unwrap();
    let mut file = IndexFile::lock(&link).unwrap();
    assert!(IndexFile::try_lock(&path).unwrap().is_none());
    file.save(&res, &index).unwrap();
    assert!(link.is_symlink() && Index::is_index_file(&path));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn changes_to_one_file_at_once_lose_nothing() {
    let (res, folder) = (resources(), tempfile::tempdir().unwrap());
    let path = folder.path().join("index");
    Data::new([], 1).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap().save(&res, &path).unwrap();
    let add = || {
        let (res, mut file) = (resources(), IndexFile::lock(&path).unwrap());
        let index = file.open(&res).unwrap();
        index.add(&res, &floats(&res, &Data::new([1.0], 1))).unwrap();
        file.save(&res, &index).unwrap();
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(add)));
    assert_eq!(Index::open(&res, &path).unwrap().len(), 8);
}
