//! What the compiler is given, and the disk cache. None of this needs NVRTC.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::Version;

crate::kernel_params! {
    struct Params<'a> {
        flag: u8,
        values: In<'a, half::f16>,
        out: Out<'a, u64>,
        rows: u32,
    }
}

static INNER: Source = Source { path: "inner.cuh", text: "// inner", includes: &[] };
static OUTER: Source = Source { path: "outer.cuh", text: "// outer", includes: &[&INNER] };
static SOURCE: Source = Source { path: "k.cu", text: "// body", includes: &[&OUTER, &INNER] };
static KERNEL: Kernel<Params<'static>> = Kernel::new(&SOURCE, "k").with_variants(&[&[("N", "1")], &[("N", "2")]]);

fn program(variant: usize) -> Program {
    Program::new(&KERNEL, variant, 90).unwrap()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "kernel")).collect()
}

const NVRTC: Version = Version::new(12, 4);

#[test]
fn a_program_declares_its_parameters_and_lists_each_header_once() {
    let program = program(1);
    for expected in [
        "struct Params {\n  u8 flag;\n  const f16* values;\n  u64* out;\n  u32 rows;\n};",
        "sizeof(Params) == 32",
        "WARPLINE_OFFSET(Params, values) == 8",
        "#line 1 \"k.cu\"\n// body",
    ] {
        assert!(program.text.contains(expected), "{expected} is not in {}", program.text);
    }
    let paths: Vec<_> = program.headers.iter().map(|header| header.path).collect();
    assert_eq!(paths, ["common/types.cuh", "outer.cuh", "inner.cuh"]);
    assert_eq!(program.options, ["-std=c++17", "-default-device", "--gpu-architecture=sm_90a", "-DN=2"]);
    assert_eq!(Program::new(&KERNEL, 2, 90).err().unwrap().to_string(), "variant is 2, but k has only 2");
}

#[test]
fn the_key_follows_every_input() {
    static EDITED: Source = Source { path: "inner.cuh", text: "// edited", includes: &[] };
    let (mut other_header, mut other_text) = (program(0), program(0));
    other_header.headers[2] = &EDITED;
    other_text.text.push(' ');
    assert_eq!(program(0).key(), program(0).key());
    for changed in [program(1), Program::new(&KERNEL, 0, 80).unwrap(), other_header, other_text] {
        assert_ne!(changed.key(), program(0).key());
    }
}

#[test]
fn the_cache_returns_only_whole_entries() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::at(folder.path().join("new"));
    cache.write(&program(0), NVRTC, b"machine code").unwrap();
    assert_eq!(cache.read(&program(0)).unwrap(), b"machine code");
    assert_eq!(cache.read(&program(1)), None);

    let files = entries(cache.folder());
    let [path] = &files[..] else { panic!("expected one file, not {files:?}") };
    let entry = fs::read(path).unwrap();
    for position in 0..entry.len() {
        let mut flipped = entry.clone();
        flipped[position] ^= 1;
        for damaged in [&flipped, &entry[..position]] {
            fs::write(path, damaged).unwrap();
            assert_eq!(cache.read(&program(0)), None, "damage at byte {position}");
        }
    }
    cache.write(&program(0), NVRTC, b"again").unwrap();
    assert_eq!(cache.read(&program(0)).unwrap(), b"again");
}

#[test]
fn a_cache_serves_only_its_architecture_its_drivers_and_its_warpline() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, driver) = (DiskCache::at(folder.path().to_owned()), |major| Version::new(major, 0));
    cache.write(&program(0), Version::new(13, 2), b"machine code").unwrap();
    assert!(!cache.is_prefilled(driver(13), 90), "some entries do not fill it");
    for major in [12, 13] {
        cache.set_stamp(90, Some(Version::new(major, 4))).unwrap();
    }
    assert!(cache.is_prefilled(driver(13), 90) && cache.is_prefilled(driver(14), 90));
    assert!(!cache.is_prefilled(driver(13), 80) && !cache.is_prefilled(driver(12), 90));

    for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        let name = file.file_name().to_str().unwrap().replace(warpline_kernels::DIGEST, "other");
        fs::rename(file.path(), folder.path().join(name)).unwrap();
    }
    assert!(!cache.is_prefilled(driver(13), 90));
}

#[test]
fn a_cache_that_cannot_be_made_is_empty() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let cache = DiskCache::at(file.path().join("under-a-file"));
    assert!(cache.write(&program(0), NVRTC, b"machine code").is_err());
    assert_eq!(cache.read(&program(0)), None);
}

#[test]
fn writers_that_race_leave_one_whole_entry() {
    let folder = tempfile::tempdir().unwrap();
    let write_and_read = |byte: u8| {
        let cache = DiskCache::private(folder.path().join("new"), true);
        for _ in 0..20 {
            cache.write(&program(0), NVRTC, &[byte; 10_000]).unwrap();
            let found = cache.read(&program(0)).unwrap();
            assert!(found == [found[0]; 10_000]);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|byte| drop(scope.spawn(move || write_and_read(byte)))));
    assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_cache_is_private_and_may_be_read_only() {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();

    let parent = tempfile::tempdir().unwrap();
    let cache = DiskCache::private(parent.path().join("new"), false);
    cache.write(&program(0), NVRTC, b"machine code").unwrap();
    let entry = entries(cache.folder()).remove(0);
    assert_eq!((mode(cache.folder()), mode(&entry)), (0o700, 0o600));
    set_mode(&entry, 0o666);
    assert_eq!(cache.read(&program(0)), None);

    set_mode(&entry, 0o444);
    set_mode(cache.folder(), 0o555);
    assert_eq!(cache.read(&program(0)).unwrap(), b"machine code");
    set_mode(cache.folder(), 0o700);
}

#[test]
fn the_same_generated_source_is_the_same_kernel() {
    let kernel = |name: &str, text: &str| std::ptr::from_ref(Kernel::<Params>::from_source(name, text));
    assert_eq!(kernel("k", "// one"), kernel("k", "// one"));
    assert!(kernel("k", "// one") != kernel("k", "// two") && kernel("k", "// one") != kernel("j", "// one"));
}
