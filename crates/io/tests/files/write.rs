use std::fs;

use warpline_io::{DistancesWriter, Ids, IdsWriter, Values, read_ids, read_vectors};

use crate::assert_refused;

#[test]
fn what_is_written_reads_back_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let ids = [0, 1, 2, 2_000_000_000, 7, Ids::MISSING];
    let distances = [0.0, 1.0, 2.0, -0.1, 1e-40, f32::MAX];
    for columns in [1, 2, 3, 6] {
        for extension in ["npy", "ibin", "IVECS", "csv", "tsv", "txt"] {
            let path = folder.path().join("ids").with_extension(extension);
            IdsWriter::new(&path).unwrap().stage(&ids, columns).unwrap().publish().unwrap();
            let read = read_ids(&path).unwrap();
            assert_eq!((read.column_count(), read.values()), (columns, &ids[..]), "{extension}");
        }
        for extension in ["npy", "fbin", "fvecs", "csv", "tsv", "txt"] {
            let path = folder.path().join("distances").with_extension(extension);
            DistancesWriter::new(&path).unwrap().stage(&distances, columns).unwrap().publish().unwrap();
            let read = read_vectors(&path).unwrap();
            assert_eq!((read.dim(), read.into_values()), (columns, Values::F32(distances.into())), "{extension}");
        }
    }
}

#[test]
fn large_ids_are_kept_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let ids = [Ids::MISSING, u64::MAX - 1];
    let stage = |name: &str| IdsWriter::new(folder.path().join(name)).unwrap().stage(&ids, 1);
    stage("a.npy").unwrap().publish().unwrap();
    assert_eq!(read_ids(folder.path().join("a.npy")).unwrap().values(), ids);
    assert_refused(stage("a.ibin"), &["row 1", "use .npy"]);
    assert_refused(stage("a.ivecs"), &["row 1", "use .npy"]);
}

#[test]
fn nothing_changes_until_a_file_is_published() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "old").unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();

    let writer = IdsWriter::new(&path).unwrap();
    assert_eq!(files(), 1);
    drop(writer.stage(&[1], 1).unwrap());
    assert_eq!((files(), fs::read_to_string(&path).unwrap().as_str()), (1, "old"));
    IdsWriter::new(&path).unwrap().stage(&[1], 1).unwrap().publish().unwrap();
    assert_eq!((files(), fs::read_to_string(&path).unwrap().as_str()), (1, "1\n"));
}

#[test]
fn a_bad_destination_is_refused_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("folder.npy")).unwrap();
    assert_refused(IdsWriter::new(at("folder.npy")), &["is a folder"]);
    assert_refused(IdsWriter::new(at("absent/a.npy")), &["absent", "does not exist"]);
    assert_refused(IdsWriter::new(at("a.fbin")), &["not a format for ids"]);
    assert_refused(DistancesWriter::new(at("a.ivecs")), &["not a format for distances"]);
    assert_refused(IdsWriter::new(at("a.npy")).unwrap().stage(&[1, 2, 3], 2), &["whole rows"]);
}

#[cfg(unix)]
#[test]
fn an_output_has_ordinary_permissions_and_follows_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file.csv"), folder.path().join("link.csv"));
    fs::write(&file, "old").unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    let ordinary = fs::metadata(&file).unwrap().permissions();
    IdsWriter::new(&link).unwrap().stage(&[1], 1).unwrap().publish().unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "1\n");
    assert_eq!(fs::metadata(&file).unwrap().permissions(), ordinary);
}
