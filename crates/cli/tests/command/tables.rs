//! Parquet shards with a column of ids.

use std::fs::{self, File};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};
use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReader};

use crate::sandbox::Sandbox;

const TEXTS: [&str; 4] = ["a,b", "say \"hi\"\tnow", "two\nlines", "=żółw"];

fn write_shard(sandbox: &Sandbox, name: &str, ids: ArrayRef, points: &[f32]) {
    let vectors = ListArray::from_iter_primitive::<Float32Type, _, _>(points.iter().map(|&point| Some([Some(point)])));
    let table = RecordBatch::try_from_iter([("key", ids), ("embedding", Arc::new(vectors))]).unwrap();
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    let mut writer = ArrowWriter::try_new(File::create(sandbox.path(name)).unwrap(), table.schema(), None).unwrap();
    writer.write(&table).unwrap();
    writer.close().unwrap();
}

fn texts(ids: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(ids.to_vec()))
}

/// The folder `set` has the points 0, 10, 0 and 11, named by `TEXTS`.
fn with_shards() -> Sandbox {
    let sandbox = Sandbox::new();
    write_shard(&sandbox, "set/part-2.parquet", texts(&TEXTS[..2]), &[0.0, 10.0]);
    write_shard(&sandbox, "set/part-10.parquet", texts(&TEXTS[2..]), &[0.0, 11.0]);
    sandbox.write("set/_SUCCESS", "");
    sandbox.write("query.csv", "12\n");
    sandbox
}

fn read_table(sandbox: &Sandbox, name: &str) -> RecordBatch {
    ParquetRecordBatchReader::try_new(File::open(sandbox.path(name)).unwrap(), 100).unwrap().next().unwrap().unwrap()
}

#[test]
fn text_ids_come_out_as_they_went_in() {
    let sandbox = with_shards();
    sandbox.succeed("build set --id-column key -o set.index");
    for source in ["set --id-column key", "set.index"] {
        let run = |output| sandbox.succeed(&format!("neighbors {source} --within 1 --groups {output}"));
        run("-o groups.parquet");
        let table = read_table(&sandbox, "groups.parquet");
        let column = |name| Vec::from_iter(table[name].as_string::<i64>().iter().flatten());
        assert_eq!([column("id"), column("group")], [TEXTS, [0, 1, 0, 1].map(|row| TEXTS[row])]);

        run("-o groups.csv");
        let (first, second) = ("\"a,b\"", "\"say \"\"hi\"\"\tnow\"");
        let csv =
            format!("id,group\n{first},{first}\n{second},{second}\n\"two\nlines\",{first}\n\"'=żółw\",{second}\n");
        assert_eq!(fs::read_to_string(sandbox.path("groups.csv")).unwrap(), csv);
        let tsv = format!("id\tgroup\na,b\ta,b\n{second}\t{second}\n\"two\nlines\"\ta,b\n=żółw\t{second}\n");
        assert_eq!(run("").stdout, tsv);
    }
}

#[test]
fn text_ids_serve_to_allow_delete_and_replace() {
    let sandbox = with_shards();
    sandbox.succeed("build set --id-column key -o set.index");
    sandbox.write("allow.txt", "\u{feff}a,b \r\rnobody\r\n");
    let run = sandbox.succeed("search set.index query.csv --allow allow.txt --json");
    assert_eq!(run.stdout, "query\trank\tid\tdistance\n0\t0\ta,b\t144\n");
    assert_eq!(run.summary()["unknown_ids"], 1);

    sandbox.write("gone.csv", "\"two\nlines\"\n\"say \"\"hi\"\"\tnow\"\n");
    assert_eq!(sandbox.succeed("delete set.index gone.csv --json").summary()["deleted"], 2);
    write_shard(&sandbox, "new.parquet", texts(&["a,b", "new"]), &[12.0, 5.0]);
    assert_eq!(sandbox.succeed("add set.index new.parquet --id-column key --json").summary()["replaced"], 1);
    sandbox.succeed("merge set.index -o set.index");
    sandbox.succeed("search set.index query.csv -k 4 -o hits.csv");
    assert_eq!(fs::read_to_string(sandbox.path("hits.csv")).unwrap(), "\"a,b\",\"'=żółw\",\"new\",\n");
}

#[test]
fn negative_ids_stay_integers() {
    let (sandbox, ids) = (with_shards(), [-1, i64::MIN, 7]);
    write_shard(&sandbox, "signed.parquet", Arc::new(Int64Array::from(ids.to_vec())), &[1.0, 2.0, 3.0]);
    sandbox.succeed("build signed.parquet --id-column key -o signed.index");
    sandbox.succeed("neighbors signed.index -k 1 -o graph.parquet");
    assert_eq!(read_table(&sandbox, "graph.parquet")["query"].as_primitive::<Int64Type>().values(), &ids);
    sandbox.write("gone.txt", "7\n-1\n-2\n");
    let summary = sandbox.succeed("delete signed.index gone.txt --json").summary();
    assert_eq!([&summary["deleted"], &summary["unknown_ids"]], [2, 1]);
    sandbox.fail("add signed.index set --id-column key", &["are text", "integers"]);

    sandbox.write("more.csv", "14\n15\n16\n17\n");
    sandbox.write("more.txt", format!("-5\n{}\n-5\n8\n", i64::MIN));
    sandbox.fail("add signed.index more.csv --labels more.txt", &["row 2", "\"-5\"", "row 0", "--skip-invalid"]);
    let summary = sandbox.succeed("add signed.index more.csv --labels more.txt --skip-invalid --json").summary();
    assert_eq!([&summary["added"], &summary["replaced"], &summary["invalid_rows"]], [3, 1, 1]);
    sandbox.succeed("search signed.index query.csv -k 3 -o hits.csv");
    assert_eq!(sandbox.read("hits.csv"), format!("-5,{},8\n", i64::MIN));
}

#[test]
fn bad_shards_and_columns_are_named() {
    let sandbox = with_shards();
    write_shard(&sandbox, "twice/a.parquet", texts(&["x", "y"]), &[1.0, 2.0]);
    write_shard(&sandbox, "twice/b.parquet", texts(&["z", "x"]), &[1.0, 2.0]);
    write_shard(&sandbox, "nan/deep/a.parquet", texts(&["x", "y"]), &[1.0, 2.0]);
    write_shard(&sandbox, "nan/deep/b.parquet", texts(&["z", "w"]), &[1.0, f32::NAN]);
    fs::create_dir(sandbox.path("empty")).unwrap();
    for (args, words) in [
        ("neighbors twice -k 1 --id-column key", &["b.parquet, row 1", "\"x\""][..]),
        ("neighbors set -k 1 --id-column id", &["key", "embedding"]),
        ("neighbors set -k 1 --column vector", &["embedding"]),
        ("neighbors nan -k 1", &["b.parquet", "row 1"]),
        ("neighbors nan -k 1 -o nan/deep/graph.parquet", &["shard"]),
        ("neighbors empty -k 1", &["empty"]),
        ("neighbors set -k 1 -o set/graph.parquet", &["shard"]),
        ("search set query.csv --id-column key -o hits.npy", &[".csv"]),
    ] {
        sandbox.fail(args, words);
    }
}

#[test]
fn a_list_of_integers_reads_the_same_whether_or_not_the_index_has_negative_ids() {
    let sandbox = with_shards();
    for first in [-1, 1] {
        write_shard(&sandbox, "ids.parquet", Arc::new(Int64Array::from(vec![first, 2, 3])), &[1.0, 2.0, 3.0]);
        sandbox.succeed("build ids.parquet --id-column key -o ids.index");
        for (list, hits, unknown) in [("2.0\n3.0\n", 2, 0), (",id\n0,2\n1,-5\n", 1, 1), ("id\n", 0, 0)] {
            sandbox.write("list.csv", list);
            let run = sandbox.succeed("search ids.index query.csv --allow list.csv --json");
            assert_eq!((run.stdout.lines().count() - 1, &run.summary()["unknown_ids"]), (hits, &unknown.into()));
        }
        sandbox.write("list.csv", "id,score\n3,2\n");
        sandbox.fail("delete ids.index list.csv", &["one column"]);
        sandbox.write("list.csv", "0\n3\n");
        sandbox.fail("delete ids.index list.csv", &["--no-header"]);
    }
}

#[test]
fn a_table_of_hits_has_the_ids_of_rows_and_queries() {
    let sandbox = with_shards();
    write_shard(&sandbox, "asked.parquet", Arc::new(Int64Array::from(vec![70, -8])), &[12.0, 9.0]);
    let search = "search set asked.parquet --id-column key --query-id-column key";
    for question in ["-k 1", "--within 1"] {
        sandbox.succeed(&format!("{search} {question} -o hits.parquet"));
        let table = read_table(&sandbox, "hits.parquet");
        assert_eq!(table["query"].as_primitive::<Int64Type>().values(), &[70, -8]);
        assert_eq!(Vec::from_iter(table["id"].as_string::<i64>().iter().flatten()), [TEXTS[3], TEXTS[1]]);
        assert_eq!(table["distance"].as_primitive::<Float32Type>().values(), &[1.0, 1.0]);
    }
    sandbox.succeed("search set asked.parquet --query-id-column key -k 1 -o hits.csv");
    assert_eq!(sandbox.read("hits.csv"), "query,rank,id,distance\n70,0,3,1\n-8,0,1,1\n");
    sandbox.fail(&format!("{search} -o hits.npy"), &["--query-id-column", ".parquet"]);
    sandbox.fail("search set query.csv -o asked.parquet", &["other columns"]);
}
