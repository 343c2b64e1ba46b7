//! Tags of rows and of queries.

use crate::sandbox::Sandbox;

/// The id of each query's nearest row.
fn nearest(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let table = sandbox.succeed(&format!("search set.index -k 1 {options}")).stdout;
    table.lines().skip(1).map(|line| line.split('\t').nth(2).unwrap().into()).collect()
}

#[test]
fn a_query_finds_only_rows_of_its_tag_also_among_those_added() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "name,tenant\r\na,acme\r\nb,acme\r\nc,7\r\nd,7\r\ne,zenith\r\n");
    sandbox.write("asked.txt", "7\nzenith\n");
    sandbox.succeed("build base.csv --tags rows.csv --tag-column tenant -o set.index");
    assert_eq!(nearest(&sandbox, "queries.csv"), ["0", "1"]);
    assert_eq!(nearest(&sandbox, "queries.csv --query-tag 7"), ["3", "2"]);
    assert_eq!(nearest(&sandbox, "queries.csv --query-tags asked.txt"), ["3", "4"]);
    sandbox.fail("add set.index queries.csv", &["has tags", "--tags"]);
    sandbox.succeed("add set.index queries.csv --tag zenith");
    assert_eq!(nearest(&sandbox, "queries.csv --query-tags asked.txt --check"), ["3", "6"]);
    assert!(sandbox.succeed("info set.index --json").stdout.contains(r#""tags":"text""#));
}

#[test]
fn rows_that_are_passed_over_take_their_tags_with_them() {
    let sandbox = Sandbox::new();
    sandbox.write("holed.csv", "1,0\nnan,0\n3,4\n");
    sandbox.write("tags.txt", "10\n20\n30\n");
    sandbox.succeed("build holed.csv --tags tags.txt --skip-invalid -o set.index");
    sandbox.succeed("add set.index holed.csv --tags tags.txt --skip-invalid");
    sandbox.write("first.txt", "2\n");
    assert_eq!(nearest(&sandbox, "holed.csv --query-tags tags.txt --skip-invalid"), ["0", "2"]);
    sandbox.succeed("delete set.index first.txt");
    assert_eq!(nearest(&sandbox, "queries.csv --query-tag 30"), ["5", "5"]);
    assert!(nearest(&sandbox, "queries.csv --query-tag 20").is_empty());
    sandbox.fail("search set.index queries.csv --query-tag acme", &["acme", "among integers"]);
}

#[test]
fn tags_that_do_not_fit_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("tags.txt", "tenant\na\nb\nc\nd\ne\n");
    sandbox.fail("build base.csv --tags tags.txt -o set.index", &["6 tags for 5 vectors", "--header=tags.txt"]);
    sandbox.fail("build base.csv --tags tags.txt -o tags.txt", &["tags.txt"]);
    sandbox.write("spaced.csv", "name, tenant\na, x\nb, x\nc, y\nd, y\ne, y\n");
    sandbox.fail("build base.csv --tags spaced.csv --tag-column tenant -o set.index", &["row 0", "spaces around"]);
    sandbox.fail("search base.csv queries.csv --query-tag a", &["base.csv has no tags"]);
}
