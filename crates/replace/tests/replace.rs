//! What a replacement keeps, and what it leaves.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use warpline_replace::{Destination, Staged, publish_all};

fn folder_with<const N: usize>(names: [&str; N]) -> (TempDir, [PathBuf; N]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = names.map(|name| folder.path().join(name));
    (folder, paths)
}

fn stage(path: &Path) -> Staged {
    Destination::check(path).unwrap().stage(|out| out.write_all(b"new"), |cause| cause).unwrap()
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn access(path: &Path) -> (u32, u32, u32) {
    let facts = path.metadata().unwrap();
    (facts.mode(), facts.uid(), facts.gid())
}

#[test]
fn a_file_and_its_lock_have_the_mode_and_owner_of_the_old_one() {
    for mode in [0o600, 0o664, 0o755] {
        let (_folder, [path, lock]) = folder_with(["a.index", "a.index.lock"]);
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        // Only root can make another user's file. Anyone else checks their own.
        let _ = chown(&path, Some(4321), Some(8765));
        let before = access(&path);
        Destination::check(&path).unwrap().open_lock().unwrap();
        stage(&path).publish().unwrap();
        assert_eq!((text(&path), access(&path), access(&lock)), ("new".into(), before, before));
    }
}

#[test]
fn a_new_file_has_the_mode_of_any_other() {
    let (_folder, [new, ordinary]) = folder_with([&"n".repeat(255), "ordinary"]);
    fs::write(&ordinary, "").unwrap();
    stage(&new).publish().unwrap();
    assert_eq!(access(&new), access(&ordinary));
}

#[test]
fn symbolic_links_stay_even_if_they_dangle() {
    let (_folder, [first, inner, second, file]) = folder_with(["first", "inner", "inner/second", "file"]);
    fs::create_dir(inner).unwrap();
    symlink("inner/second", &first).and_then(|()| symlink("../file", &second)).unwrap();
    for _dangling_and_then_not in 0..2 {
        stage(&first).publish().unwrap();
        assert!(first.is_symlink() && second.is_symlink() && text(&file) == "new");
        fs::write(&file, "old").unwrap();
    }
}

#[test]
fn a_snapshot_made_by_a_hard_link_keeps_the_old_contents() {
    let (_folder, [path, snapshot]) = folder_with(["file", "snapshot"]);
    fs::write(&path, "old").and_then(|()| fs::hard_link(&path, &snapshot)).unwrap();
    stage(&path).publish().unwrap();
    assert_eq!([text(&path), text(&snapshot)], ["new", "old"]);
}

#[test]
fn a_place_where_no_file_can_be_made_is_refused() {
    let (_folder, [circle, astray, fixed, slashed]) = folder_with(["circle", "astray", "fixed", "new/"]);
    symlink("circle", &circle).and_then(|()| symlink("absent/file", &astray)).unwrap();
    fs::write(&fixed, "old").and_then(|()| fs::set_permissions(&fixed, Permissions::from_mode(0o444))).unwrap();
    for (path, cause) in [(circle, "links"), (astray, "absent does not"), (fixed, "read-only"), (slashed, "No such")] {
        let message = Destination::check(&path).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn several_files_are_all_published_or_all_left_as_they_were() {
    let (folder, paths) = folder_with(["old", "new", "blocked"]);
    let ([old, new, blocked], files) = (&paths, || folder.path().read_dir().unwrap().count());
    let stage_all = || Vec::from_iter(paths.iter().map(|path| stage(path)));
    fs::write(old, "old").unwrap();

    let staged = stage_all();
    fs::create_dir(blocked).unwrap();
    assert_eq!(publish_all(staged).unwrap_err().position, 2);
    assert_eq!((text(old), new.exists(), files()), ("old".into(), false, 2));

    fs::remove_dir(blocked).unwrap();
    publish_all(stage_all()).unwrap();
    assert!(paths.iter().all(|path| text(path) == "new") && files() == 3);
}
