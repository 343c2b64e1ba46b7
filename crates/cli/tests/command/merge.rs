//! Which ids a merge keeps.

use crate::sandbox::Sandbox;

/// `a.index` holds `base.csv` less its rows 1 and 4.
fn with_gaps() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("gone.txt", "1\n4\n");
    sandbox.succeed("build base.csv -o a.index");
    sandbox.succeed("delete a.index gone.txt");
    sandbox
}

#[test]
fn a_merge_of_one_index_keeps_its_ids_and_gives_none_out_again() {
    let sandbox = with_gaps();
    let before = sandbox.succeed("search a.index queries.csv").stdout;
    for options in ["", "--map map.csv"] {
        sandbox.succeed(&format!("merge a.index -o a.index {options}"));
        assert_eq!(sandbox.succeed("search a.index queries.csv").stdout, before);
    }
    assert_eq!(sandbox.read("map.csv"), "0,0\n-1,-1\n0,2\n0,3\n");
    assert_eq!(sandbox.succeed("add a.index queries.csv --json").summary()["first_id"], 5);
}

#[test]
fn a_merge_that_numbers_rows_anew_says_so_and_needs_its_map() {
    let sandbox = with_gaps();
    sandbox.succeed("build queries.csv -o b.index");
    sandbox.fail("merge a.index b.index -o a.index", &["anew", "--map"]);
    assert!(sandbox.succeed("merge a.index b.index -o a.index --map map.csv").stderr.contains("numbered anew"));
    assert_eq!(sandbox.read("map.csv"), "0,0\n0,2\n0,3\n1,0\n1,1\n");
    sandbox.succeed("search a.index queries.csv -k 1 -o hits.csv");
    assert_eq!(sandbox.read("hits.csv"), "3\n4\n");
}
