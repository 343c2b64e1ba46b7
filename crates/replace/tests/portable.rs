//! What must hold on Windows and macOS too.

use std::fs;
use std::io::Write;

use warpline_replace::Destination;

#[test]
fn a_lock_file_that_exists_is_opened_so_that_windows_can_lock_it() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Destination::check(&folder.path().join("index")).unwrap().open_lock().unwrap();
    let (first, second) = (open(), open());
    #[cfg(unix)]
    assert!(!rustix::fs::fcntl_getfl(&second).unwrap().contains(rustix::fs::OFlags::APPEND));
    second.lock().unwrap();
    assert!(matches!(first.try_lock(), Err(fs::TryLockError::WouldBlock)));
}

#[test]
fn a_file_is_replaced_while_a_reader_has_it_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index");
    fs::write(&path, "old").unwrap();
    let reader = fs::File::open(&path).unwrap();
    Destination::check(&path).unwrap().stage(|out| out.write_all(b"new"), |cause| cause).unwrap().publish().unwrap();
    assert_eq!([std::io::read_to_string(reader).unwrap(), fs::read_to_string(&path).unwrap()], ["old", "new"]);
}
