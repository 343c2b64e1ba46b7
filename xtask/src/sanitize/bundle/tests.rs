//! The script's verdicts, with scripts in place of the command, a test binary and compute-sanitizer.

use std::os::unix::fs::PermissionsExt;

use super::*;

const COMMAND: &str =
    r#"[ "$1" = info ] && echo "compute capability 9.0" || { mkdir "$3"; echo 1 >"$3/scan.kernel"; }"#;
const PASS: &str = "echo 'test result: ok. 1 passed'";
const CLEAN_TOOL: &str = "echo '========= ERROR SUMMARY: 0 errors'";

struct Bundle(tempfile::TempDir);

impl Bundle {
    /// Its one test runs `test`, and the tool runs `tool` before it.
    fn new(test: &str, tool: &str) -> Self {
        let bundle = Self(tempfile::tempdir().unwrap());
        bundle.write("run.sh", SCRIPT);
        bundle.write("warpline", COMMAND);
        bundle
            .write("tests/sort", &format!("case $* in *--ignored) ;; --list*) echo 'keys: test' ;; *) {test} ;; esac"));
        bundle.write(
            "bin/compute-sanitizer",
            &format!("{tool}; while [ \"${{1#/}}\" = \"$1\" ]; do shift; done; \"$@\""),
        );
        bundle.write("oldest-nvrtc/architecture", "sm_90");
        bundle
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// All that it printed, if it fails.
    fn failure(&self, check: &str) -> Option<String> {
        let (folder, mut command) = (self.0.path(), Command::new("bash"));
        command.arg(folder.join("run.sh")).arg(check).env("TMPDIR", folder).env("WARPLINE_TEST_SIZE", "small");
        let path = format!("{}:{}", folder.join("bin").display(), std::env::var("PATH").unwrap());
        let output = command.env("PATH", path).output().unwrap();
        (!output.status.success()).then(|| String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }
}

// One test, since a script cannot be run while another thread's child holds it open for writing.
#[test]
fn only_a_whole_and_clean_run_passes() {
    let fails = |bundle: &Bundle, check, cause| {
        let said = bundle.failure(check).unwrap_or_else(|| panic!("{check} passed despite {cause:?}"));
        assert!(said.contains(cause), "{said}");
    };
    let good = Bundle::new(PASS, CLEAN_TOOL);
    assert_eq!((good.failure("plain"), good.failure("racecheck")), (None, None));
    fails(&good, "oldest", "oldest-nvrtc lacks scan.kernel");
    good.write("oldest-nvrtc/scan.kernel", "1");
    assert_eq!(good.failure("oldest"), None);
    good.write("tests/broken", "exit 1");
    fails(&good, "plain", "broken cannot list its tests");

    assert_eq!(Bundle::new(&format!("[ -z \"$WARPLINE_TEST_SIZE\" ] && {PASS}"), "").failure("plain"), None);
    fails(&Bundle::new("true", ""), "plain", "FAILED: plain.sort");
    fails(&Bundle::new(PASS, "true"), "memcheck", "finished no process that used the GPU");
    fails(&Bundle::new(PASS, "echo '========= ERROR SUMMARY: 2 errors'"), "memcheck", "2 errors");
    fails(&Bundle::new(PASS, &format!("echo '========= Error: no port'; {CLEAN_TOOL}")), "memcheck", "no port");
    let kill_the_watcher = format!("kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); {PASS}");
    fails(&Bundle::new(&kill_the_watcher, ""), "plain", "killed before it had a verdict");
}
