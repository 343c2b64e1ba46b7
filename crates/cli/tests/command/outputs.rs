//! What an output may replace, what it keeps of that file, and what an interruption leaves.

use std::fs;

use crate::sandbox::Sandbox;

/// Commands, each with the names under which it can write. Every file holds another kind of data.
const WRITERS: [(&str, &[&str]); 8] = [
    ("build base.csv -o", &["saved.index"]),
    ("export a.index -o", &["graph.hnsw"]),
    ("search a.index queries.csv -k 3 -o", &["hits.npy", "hits.csv", "hits.txt"]),
    ("search a.index queries.csv -k 3 --distances", &["far.npy", "far.csv", "far.txt", "far.fbin", "far.fvecs"]),
    ("neighbors a.index -k 1 -o", &["pairs.csv", "pairs.txt", "pairs.parquet"]),
    ("sparse add a.mtx a.mtx -o", &["sum.npz"]),
    ("sort keys.npy -o", &["sorted.npy"]),
    ("sparse distance a.mtx --metric l1 -o", &["all.npy"]),
];

fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n3 1 2\n2 1 10\n3 1 1\n");
    let keys = warpline_io::NpyWriter::new(sandbox.path("keys.npy")).unwrap();
    keys.stage(&vec![3i64, 1, 2].into()).unwrap().publish().unwrap();
    sandbox.succeed("build base.csv -o a.index");
    sandbox
}

#[test]
fn a_command_replaces_its_own_output_but_no_other_kind_of_data() {
    let sandbox = with_inputs().on_cpu();
    let outputs = || WRITERS.iter().flat_map(|(command, names)| names.iter().map(move |name| (*command, *name)));
    for (command, name) in outputs().chain(outputs()) {
        sandbox.succeed(&format!("{command} {name}"));
    }
    let extension = |name: &'static str| name.rsplit('.').next();
    for ((command, own), (other_command, other)) in outputs().flat_map(|own| outputs().map(move |other| (own, other))) {
        let takes_name =
            extension(own) == extension(other) || own == "saved.index" || (own, other) == ("graph.hnsw", "saved.index");
        // A matrix of all distances may be sorted too.
        if takes_name && command != other_command && (own, other) != ("all.npy", "far.npy") {
            sandbox.fail(&format!("{command} {other}"), &[other, "would be overwritten"]);
        }
    }
}

#[test]
fn a_users_vectors_tables_and_notes_are_not_overwritten() {
    let sandbox = with_inputs();
    sandbox.write("points.csv", "0.5,3,1\n2,1,4\n");
    sandbox.write("pandas.csv", ",0,1\n0,2.5,0.0\n1,0.0,3.0\n");
    sandbox.write("about.csv", "name,size\ncat,3\n");
    sandbox.write("counts.csv", "4,7,1\n0,9,0");
    sandbox.write("notes", "to do");
    sandbox.write_bin("points.fbin", 1, 3, [0.5f32, 3.0, 1.0].into_iter().flat_map(f32::to_le_bytes));
    for command in
        ["search a.index queries.csv -o", "search a.index queries.csv --distances", "neighbors a.index -k 1 -o"]
    {
        for name in ["points.csv", "pandas.csv", "counts.csv", "about.csv"] {
            sandbox.fail(&format!("{command} {name}"), &[name, "would be overwritten"]);
        }
    }
    sandbox.fail("search a.index queries.csv --distances points.fbin", &["holds vectors"]);
    sandbox.fail("merge a.index -o notes", &["holds other data"]);
    sandbox.fail("merge a.index -o b.index --map points.csv", &["holds vectors"]);
    sandbox.fail("build base.csv -o new.npy", &["use .index"]);
    // As `mktemp` leaves it.
    sandbox.write("empty", "");
    sandbox.succeed("build base.csv -o empty");
}

#[test]
fn a_merge_whose_map_cannot_be_written_changes_nothing() {
    let sandbox = with_inputs();
    fs::create_dir(sandbox.path("folder.csv")).unwrap();
    for map in ["absent/map.csv", "folder.csv", &format!("{}.csv", "n".repeat(300))] {
        sandbox.fail(&format!("merge a.index a.index -o a.index --map {map}"), &["cannot write", map]);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;

    #[test]
    fn every_output_keeps_mode_owner_and_link() {
        let sandbox = with_inputs();
        let keeps = |args: &str, name: &str| {
            let path = sandbox.path(name);
            let access = || path.metadata().map(|facts| (facts.mode(), facts.uid(), facts.gid())).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            // Only root can make another user's file. Anyone else checks their own.
            let _ = chown(&path, Some(4321), Some(8765));
            let before = access();
            sandbox.succeed(args);
            assert_eq!((access(), path.is_symlink()), (before, true), "{args}");
        };
        for (command, names) in WRITERS {
            let args = format!("{command} {}", names[0]);
            symlink(format!("real-{}", names[0]), sandbox.path(names[0])).unwrap();
            sandbox.succeed(&args);
            keeps(&args, names[0]);
        }
        keeps("add saved.index queries.csv", "saved.index");
    }

    #[test]
    fn an_input_is_not_overwritten_under_another_name() {
        let sandbox = with_inputs();
        ["set", "outside"].iter().for_each(|folder| fs::create_dir(sandbox.path(folder)).unwrap());
        sandbox.write("shard.csv", "7,8\n");
        symlink("../shard.csv", sandbox.path("set/a.csv")).unwrap();
        symlink("../outside", sandbox.path("set/more")).unwrap();
        symlink("queries.csv", sandbox.path("soft.csv")).unwrap();
        fs::hard_link(sandbox.path("queries.csv"), sandbox.path("hard.csv")).unwrap();
        for output in ["shard.csv", "soft.csv", "hard.csv"] {
            sandbox.fail(&format!("search set queries.csv -o {output}"), &["both an input and an output"]);
        }
        sandbox.fail("search set queries.csv -o outside/hits.csv", &["would be read as a shard"]);
        sandbox.succeed("search set queries.csv -o set/_hits.csv");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_signal_while_writing_ends_the_command_and_leaves_no_file() {
        use std::os::unix::process::{CommandExt, ExitStatusExt};
        let sandbox = Sandbox::new();
        sandbox.write("tall.mtx", "%%MatrixMarket matrix coordinate real general\n20000 1 1\n1 1 1\n");
        let folder = sandbox.path("").canonicalize().unwrap();
        let files = || folder.read_dir().unwrap().count();
        let before = files();
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let mut command =
                sandbox.command("sparse distance tall.mtx --metric l1 -o all.npy --device cpu --memory-limit 4MB");
            // As under nohup, and whatever this test itself was started with.
            let dispose = move || {
                // SAFETY: Neither disposition is a handler.
                let _ = unsafe { [libc::signal(libc::SIGHUP, libc::SIG_IGN), libc::signal(signal, libc::SIG_DFL)] };
                Ok(())
            };
            // SAFETY: `signal` may be called between a fork and an exec.
            let mut child = unsafe { command.pre_exec(dispose) }.spawn().unwrap();
            let is_output = |open: fs::DirEntry| {
                open.path().read_link().is_ok_and(|target| target.starts_with(&folder))
                    && open.path().metadata().is_ok_and(|facts| facts.len() > 1000)
            };
            while !fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten().any(is_output) {
                assert_eq!(child.try_wait().unwrap(), None, "it ended before it was seen to write");
                std::thread::yield_now();
            }
            for sent in [libc::SIGHUP, signal] {
                // SAFETY: The call takes no pointers, and the child has not been waited for, so the id is still its own.
                assert_eq!(unsafe { libc::kill(child.id() as i32, sent) }, 0);
            }
            assert_eq!((child.wait().unwrap().signal(), files()), (Some(signal), before));
        }
    }
}
