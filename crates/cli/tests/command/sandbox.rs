//! A temporary folder in which to run the command.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// Test executables get copied to GPU hosts, where the path known at compile time may not exist.
fn binary() -> PathBuf {
    if let Some(path) = env::var_os("WARPLINE_BIN") {
        return fs::canonicalize(path).expect("WARPLINE_BIN must name the warpline binary");
    }
    let test = env::current_exe().unwrap();
    let name = format!("warpline{}", env::consts::EXE_SUFFIX);
    let nearby = test.ancestors().skip(1).take(2).map(|folder| folder.join(&name));
    std::iter::once(PathBuf::from(env!("CARGO_BIN_EXE_warpline")))
        .chain(nearby)
        .find(|path| path.is_file())
        .expect("put the warpline binary beside this test, or name it in WARPLINE_BIN")
}

pub struct Sandbox {
    folder: TempDir,
    device: Option<&'static str>,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn summary(&self) -> Value {
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.stderr);
        serde_json::from_str(&self.stderr).unwrap()
    }
}

impl Sandbox {
    /// Holds five points in `base.csv` and two in `queries.csv`.
    pub fn new() -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), device: None };
        sandbox.write("base.csv", "1,0\n0,2\n3,4\n-1,0\n6,0\n");
        sandbox.write("queries.csv", "2,0\n0,3\n");
        sandbox
    }

    /// For a test of files that runs hundreds of commands, each of which would have to open the GPU.
    pub fn on_cpu(self) -> Self {
        Self { device: Some("cpu"), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes an `.fbin`, or one of its kin.
    pub fn write_bin(&self, name: &str, rows: u32, dim: u32, values: impl IntoIterator<Item = u8>) {
        self.write(name, rows.to_le_bytes().into_iter().chain(dim.to_le_bytes()).chain(values).collect::<Vec<_>>());
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(binary());
        command.current_dir(self.folder.path()).args(args.split_whitespace());
        command.envs(self.device.map(|device| ("WARPLINE_DEVICE", device)));
        // These may be relative to the folder that the tests run in.
        if let Some(cache) = env::var_os("WARPLINE_KERNEL_CACHE").and_then(|path| std::path::absolute(path).ok()) {
            command.env("WARPLINE_KERNEL_CACHE", cache);
        }
        if let Some(paths) = env::var_os("LD_LIBRARY_PATH") {
            let folders = env::split_paths(&paths).filter_map(|folder| std::path::absolute(folder).ok());
            command.env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap());
        }
        command
    }

    #[track_caller]
    pub fn succeed(&self, args: &str) -> Run {
        let run = Run::of(&mut self.command(args));
        assert_eq!(run.code, Some(0), "{args}: {}", run.stderr);
        run
    }

    /// Expects exit code 1, one message that has all of `words`, no results and no change to any file.
    #[track_caller]
    pub fn fail(&self, args: &str, words: &[&str]) {
        let before = self.files();
        let Run { code, stdout, stderr } = Run::of(&mut self.command(args));
        assert_eq!((code, stdout.as_str(), stderr.lines().count()), (Some(1), "", 1), "{args}: {stderr}");
        assert!(words.iter().all(|word| stderr.contains(word)), "{args}: expected {words:?} in: {stderr}");
        assert_eq!(self.files(), before, "{args}");
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}
