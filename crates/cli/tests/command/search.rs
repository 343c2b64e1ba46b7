use warpline_ann::{Device, Index, Resources};
use warpline_io::{Ids, Values, read_ids, read_vectors};

use crate::sandbox::{Run, Sandbox};

const NEAREST_TWO: &str = "query\trank\tid\tdistance\n0\t0\t0\t1\n0\t1\t1\t8\n1\t0\t1\t1\n1\t1\t0\t10\n";

#[test]
fn hits_go_to_standard_output_and_the_summary_to_standard_error() {
    let sandbox = Sandbox::new();
    let run = sandbox.succeed("search base.csv queries.csv -k 2 --check");
    assert_eq!(run.stdout, NEAREST_TWO);
    let labels: Vec<_> = run.stderr.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(labels, ["device", "build", "index", "queries", "search", "method", "recall", "memory"]);

    let quiet = sandbox.succeed("search base.csv queries.csv -k 2 --quiet");
    assert_eq!((quiet.stdout.as_str(), quiet.stderr.as_str()), (NEAREST_TWO, ""));
}

#[test]
fn each_metric_ranks_its_own_way() {
    let sandbox = Sandbox::new();
    sandbox.write("query.csv", "3,2\n");
    for (metric, id, distance) in [("l2", "2", 4.0), ("dot", "4", 18.0), ("cosine", "2", 1.0 - 3.4 / 13f32.sqrt())] {
        let run = sandbox.succeed(&format!("search base.csv query.csv -k 1 --exact --metric {metric}"));
        let hit: Vec<_> = run.stdout.lines().nth(1).unwrap().split('\t').collect();
        assert_eq!(hit[2], id, "{metric}");
        assert!((hit[3].parse::<f32>().unwrap() - distance).abs() < 1e-5, "{metric}: {hit:?}");
    }
}

#[test]
fn queries_of_another_type_are_compared_by_value_and_skipped_text_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write_bin("base.i8bin", 5, 2, [1, 0, 0, 2, 3, 4, -1i8 as u8, 0, 6, 0]);
    sandbox.write("pandas.csv", ",0,1\n0,2.0,0.0\n1,0.0,3.0\n");
    let run = sandbox.succeed("search base.i8bin pandas.csv -k 2 --exact");
    assert_eq!(run.stdout, NEAREST_TWO);
    assert!(run.stderr.contains("pandas.csv: skipped a header line, an index column"), "{}", run.stderr);
}

#[test]
fn the_recall_of_a_graph_search_is_what_a_plain_count_gives() {
    let (rows, queries, dim, k) = (200, 4, 8, 5);
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    let values: Vec<u8> = (0..(rows + queries) * dim).map(|_| random()).collect();
    let (base, asked) = values.split_at(rows * dim);
    let sandbox = Sandbox::new();
    sandbox.write_bin("base.u8bin", rows as u32, dim as u32, base.iter().copied());
    sandbox.write_bin("queries.u8bin", queries as u32, dim as u32, asked.iter().copied());

    let run = sandbox.succeed("search base.u8bin queries.u8bin -k 5 --beam 32 --check --json -o ids.ivecs");
    let ids = read_ids(sandbox.path("ids.ivecs")).unwrap();
    let mut found = 0;
    for (query, ids) in asked.chunks(dim).zip(ids.values().chunks(k)) {
        let distance = |row: &[u8]| row.iter().zip(query).map(|(&a, &b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
        let all: Vec<u32> = base.chunks(dim).map(distance).collect();
        found += ids.iter().filter(|&&id| all.iter().filter(|&&other| other < all[id as usize]).count() < k).count();
    }
    let (summary, recall) = (run.summary(), found as f64 / (queries * k) as f64);
    assert!(recall >= 0.9 && (summary["recall"].as_f64().unwrap() - recall).abs() < 1e-9, "{recall}: {summary}");
    assert_eq!((&summary["method"], &summary["beam"]), (&"graph".into(), &32.into()));
    assert!(summary["peak_bytes"].as_u64().unwrap() >= base.len() as u64);
    assert!(summary["build_seconds"].is_f64() && summary["search_seconds"].is_f64() && summary["device"].is_string());
    assert_eq!(run.stdout, "");
}

#[test]
fn ranks_past_the_last_row_are_marked_in_files_and_left_out_of_lines() {
    let sandbox = Sandbox::new();
    sandbox.succeed("search base.csv queries.csv -k 6 --exact -o ids.npy --distances distances.npy");
    let (none, far) = (Ids::MISSING, f32::INFINITY);
    assert_eq!(read_ids(sandbox.path("ids.npy")).unwrap().values(), [0, 1, 3, 4, 2, none, 1, 0, 2, 3, 4, none]);
    let distances = vec![1.0, 8.0, 9.0, 16.0, 17.0, far, 1.0, 10.0, 10.0, 10.0, 45.0, far];
    assert_eq!(read_vectors(sandbox.path("distances.npy")).unwrap().into_values(), Values::F32(distances));

    assert_eq!(sandbox.succeed("search base.csv queries.csv -k 1000000000000 --exact").stdout.lines().count(), 11);
    sandbox.fail("search base.csv queries.csv -k 1000000000000 -o ids.npy", &["use -k 5"]);
}

#[test]
fn no_vectors_or_no_queries_give_no_hits() {
    let sandbox = Sandbox::new();
    sandbox.write_bin("none.fbin", 0, 2, []);
    for files in ["none.fbin queries.csv", "base.csv none.fbin"] {
        assert_eq!(sandbox.succeed(&format!("search {files} --check")).stdout, "query\trank\tid\tdistance\n");
    }
}

#[test]
fn a_truth_file_counts_ties_and_is_doubted_when_beaten() {
    let sandbox = Sandbox::new();
    let summary = |truth: &str| {
        sandbox.write("truth.csv", truth);
        sandbox.succeed("search base.csv queries.csv -k 2 --exact --truth truth.csv --json").summary()
    };
    let tied = summary("0,1,3\n1,3,2\n");
    assert_eq!((tied["recall"].as_f64(), tied.get("notes")), (Some(1.0), None));
    assert_eq!(summary("0,1\n0,1\n1,2\n")["notes"][0], "truth.csv: skipped a header line");
    assert!(summary("0,1\n1,4\n")["notes"][0].as_str().unwrap().contains("nearer vectors than it lists for 1 query"));
}

#[test]
fn a_closed_pipe_is_quiet_and_files_are_still_written() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(sandbox.command("search base.csv queries.csv --exact --quiet --distances d.npy").stdout(writer));
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    assert!(sandbox.path("d.npy").is_file());
}

#[test]
fn vectors_and_distances_that_would_be_rounded_away_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("huge.csv", "3e20,0\n2e20,0\n");
    sandbox.write("tiny.csv", "1e-8,0\n0,1e-24\n1,1\n");
    sandbox.write("stamps.csv", "1700000000,0\n1700000001,0\n");
    sandbox.fail("search huge.csv queries.csv -k 1 --exact", &["huge.csv", "overflow", "scale the vectors down"]);
    sandbox.fail("neighbors tiny.csv --within 0 --groups", &["position 1", "underflow", "scale the vectors up"]);
    sandbox.fail("build tiny.csv -o tiny.index --metric cosine --store f16", &["tiny.csv", "f16 cannot hold"]);
    sandbox.fail("neighbors stamps.csv --within 0 --exact --groups", &["stamps.csv, row 1", "equal row 0"]);
}

#[test]
fn queries_unlike_the_vectors_get_their_recall_and_an_index_can_be_calibrated_on_them() {
    // The rows lie near a plane, where a narrow beam is enough. The queries lie far off it, where codes are clamped.
    let (rows, dim) =
        if std::env::var("WARPLINE_TEST_SIZE").is_ok_and(|size| size == "small") { (400, 8) } else { (20_000, 8) };
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        f64::from(state >> 8) / f64::from(1 << 24)
    };
    let mut table = |rows: usize, spread: f64| -> String {
        let cell = |at: usize| {
            format!(
                "{}{}",
                random() * if at % dim < 2 { 1.0 } else { spread },
                if at % dim + 1 < dim { ',' } else { '\n' }
            )
        };
        (0..rows * dim).map(cell).collect()
    };
    let sandbox = Sandbox::new();
    sandbox.write("flat.csv", table(rows, 0.01));
    sandbox.write("far.csv", table(rows / 100, 100.0));
    // So few queries are not worth a graph.
    assert_eq!(sandbox.succeed("search flat.csv far.csv --json").summary()["method"], "exact");
    sandbox.succeed("build flat.csv -o flat.index --degree 8");
    let before = std::fs::read(sandbox.path("flat.index")).unwrap();
    let summary = sandbox.succeed("search flat.index far.csv --check --json").summary();
    assert!(summary["recall"].as_f64().unwrap() >= 0.94, "{summary}");
    assert!(std::fs::read(sandbox.path("flat.index")).unwrap() == before);

    sandbox.fail("calibrate flat.index queries.csv", &["dimension 2", "dimension 8"]);
    assert_eq!(sandbox.succeed("calibrate flat.index far.csv --json").summary()["queries"], rows / 100);
    let res = Resources::new(&Device::cpu()).unwrap();
    let [old, new] =
        [Index::read(&res, &before[..]), Index::open(&res, sandbox.path("flat.index"))].map(Result::unwrap);
    assert_ne!(new.beam_for(10, 0.95), old.beam_for(10, 0.95));
}

#[test]
fn a_memory_limit_holds_and_changes_no_hit() {
    let small = std::env::var("WARPLINE_TEST_SIZE").is_ok_and(|size| size == "small");
    let (rows, queries, limit) = if small { (4000, 4, 1536 << 10) } else { (150_000, 50, 24 << 20) };
    let bytes = |count: u32, seed: u32| {
        (0..count * 128).map(move |at| ((at ^ seed).wrapping_pow(3).wrapping_mul(2_654_435_761) >> 24) as u8)
    };
    let sandbox = Sandbox::new();
    sandbox.write_bin("many.u8bin", rows, 128, bytes(rows, 0));
    sandbox.write_bin("few.u8bin", queries, 128, bytes(queries, 0x5555_5555));
    let limited = sandbox.succeed(&format!("search many.u8bin few.u8bin --exact --json --memory-limit {limit}"));
    assert!(limited.summary()["peak_bytes"].as_u64().unwrap() <= limit);
    assert_eq!(limited.stdout, sandbox.succeed("search many.u8bin few.u8bin --exact").stdout);
}

#[test]
fn within_finds_every_allowed_row_that_is_so_near() {
    let sandbox = Sandbox::new();
    sandbox.write("allow.txt", "3\n1\n");
    for (options, lines) in [
        ("--within 9", "0 0 0 1|0 1 1 8|0 2 3 9|1 0 1 1|"),
        ("--within 9 --allow allow.txt --beam 8", "0 0 1 8|0 1 3 9|1 0 1 1|"),
        ("--within 12 --metric dot --exact", "0 0 4 12|1 0 2 12|"),
        ("--within 0.5", ""),
    ] {
        let run = sandbox.succeed(&format!("search base.csv queries.csv {options} --check --json"));
        assert_eq!(run.stdout, format!("query rank id distance|{lines}").replace(' ', "\t").replace('|', "\n"));
        assert_eq!(run.summary()["pairs"], lines.matches('|').count());
        assert_eq!(run.summary()["recall"], 1.0);
        sandbox.succeed(&format!("search base.csv queries.csv {options} -o near.tsv"));
        assert_eq!(sandbox.read("near.tsv"), run.stdout);
    }
    sandbox.fail("search base.csv queries.csv --within -1", &["never below 0"]);
    sandbox.fail("search base.csv queries.csv --within 1 -o near.npy", &["--within", ".parquet"]);
}

#[test]
fn the_number_of_threads_is_set_and_changes_no_hit() {
    for threads in [1, 3] {
        let run = Sandbox::new().succeed(&format!("search base.csv queries.csv -k 2 --device cpu --threads {threads}"));
        assert!(run.stdout == NEAREST_TWO && run.stderr.contains(&format!("cpu, {threads} thread")), "{}", run.stderr);
    }
}

#[test]
fn hamming_counts_the_packed_bits_that_differ() {
    let sandbox = Sandbox::new();
    sandbox.write_bin("bits.u8bin", 3, 2, [0, 0, 0b1000_0001, 0, 255, 255]);
    sandbox.write_bin("query.u8bin", 1, 2, [0b1000_0001, 1]);
    sandbox.succeed("build bits.u8bin -o bits.index --metric hamming");
    let printed = sandbox.succeed("search bits.index query.u8bin").stdout;
    assert_eq!(printed, "query\trank\tid\tdistance\n0\t0\t1\t1\n0\t1\t0\t3\n0\t2\t2\t13\n");
    let groups = sandbox.succeed("neighbors bits.u8bin --metric hamming --within 2 --groups").stdout;
    assert_eq!(groups, "id\tgroup\n0\t0\n1\t0\n2\t2\n");
    sandbox.fail("search bits.index queries.csv", &["packed into u8", "not f32"]);
    sandbox.fail("build base.csv -o base.index --metric hamming", &["base.csv", "packed into u8"]);
    sandbox.fail("export bits.index -o bits.hnsw", &["hamming", "hnswlib"]);
}
