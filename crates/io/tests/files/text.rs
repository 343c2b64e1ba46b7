use warpline_io::{Ids, Setting, Values};

use crate::{assert_refused, ids, vectors};

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for (text, skipped) in [
        ("0.5,-1,2\n3,4.25,5\n", "nothing"),
        ("\u{feff}0.5,-1,2\r\n3,4.25,5", "nothing"),
        ("0.5\t-1\t2\r3\t4.25\t5\r", "nothing"),
        ("0,5;-1;2\n3;4,25;5\n", "nothing"),
        ("0.5|-1|2\n3|4.25|5\n", "nothing"),
        ("# x y z\n  5.0e-01 -1   2\n  3   4.25 5 \n", "nothing"),
        ("\n\"0.5\", \"-1\", +2,\n\n 3 , 4.25,5,\n,,,\n", "nothing"),
        ("0,1,2\n0,0.5,-1,2\n1,3,4.25,5\n", "a header line, an index column"),
        (",index,0,1,2\n0,7,0.5,-1,2\n1,4,3,4.25,5\n", "a header line, 2 index columns"),
        ("x,y,z\n0.5,-1,2\n3,4.25,5\n", "a header line"),
        ("0,1,2\n0.5,-1,2\n3,4.25,5\n", "a header line"),
        (",0,1,2\n0,0.5,-1,2\n1,3,4.25,5\n", "a header line, an index column"),
        (",2001,2002,2003\n0,0.5,-1,2\n1,3,4.25,5\n", "a header line, an index column"),
        (",x,y,z,notes\n0,0.5,-1,2,\n1,3,4.25,5,\n", "a header line, an index column"),
        ("word,0,1,2\ncat,0.5,-1,2\ndog,3,4.25,5\n", "a header line, an index column"),
        ("\"\",\"x\",\"y\",\"z\"\n\"a\",0.5,-1,2\n\"b\",3,4.25,5\n", "a header line, an index column"),
        ("ID,x,y,z\n7,0.5,-1,2\n8,3,4.25,5\n", "a header line, an index column"),
        ("\"x\" \"y\" \"z\"\n\"1\" 0.5 -1 2\n\"2\" 3 4.25 5\n", "a header line, an index column"),
        ("Run 5, final;;\nRows;2\n\nx;y;z\n0.5;-1;2\n3;4.25;5\n", "2 title lines, a header line"),
        ("Points,,\n,,\n0.5,-1,2\n3,4.25,5\n", "a title line"),
        ("Points\n0,1,2\n0.5,-1,2\n3,4.25,5\n", "a title line, a header line"),
    ] {
        let read = vectors("a.CSV", text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((read.rows(), read.skipped().to_string().as_str()), (2, skipped), "{text:?}");
        assert_eq!(read.into_values(), Values::F32(vec![0.5, -1.0, 2.0, 3.0, 4.25, 5.0]), "{text:?}");
    }
}

#[test]
fn counting_numbers_are_data_where_pandas_would_not_have_written_them() {
    for (text, rows) in [("0,1,2\n", 1), ("0.0,1.0\n2.0,3.0\n", 2), ("x,y\n0,1\n2,3\n", 2), ("1,2\n3,4\n", 2)] {
        assert_eq!(vectors("a.csv", text).unwrap().rows(), rows, "{text:?}");
    }
}

#[test]
fn bad_text_is_refused_with_its_row_line_and_cause() {
    let long = "1,2\n".repeat(100) + "3\n";
    let cases: [(&str, &[&str]); _] = [
        ("x,y\r\n1,2\r\n\r\n3\r\n", &["row 1 (line 4)", "1 value where earlier rows have 2"]),
        (&long, &["row 100 (line 101)"]),
        ("1,2\n3,4,5\n", &["row 1 (line 2)", "3 values"]),
        ("1,oops,3\n4,5,6\n", &["row 0 (line 1)", "column 2", "\"oops\""]),
        ("cat,1,2\ndog,3,4\n", &["line 1", "labels"]),
        ("x,y,id\n0.5,1,7\n", &["column 3", "\"id\""]),
        ("0,1\n0.5,1.5\n0,1\n", &["row 1 (line 3)", "header is repeated"]),
        ("NA,NA\n1,2\n", &["row 0", "\"NA\""]),
        ("\\N,\\N\n1.5,2.5\n", &["row 0", "fill it in"]),
        ("1,2\n#N/A,4\n", &["row 1", "#N/A"]),
        ("1,5,3\n4,,6\n", &["row 1", "empty"]),
        ("1,2\nnan,4\n", &["row 1", "not finite"]),
        ("1,2\n1e60,4\n", &["row 1", "too large for f32"]),
        ("5;6\n1,234;2\n", &["row 1", "1,234", "thousands"]),
        ("0.5;6\n1,5;2\n", &["row 1", "mixes"]),
        ("[1, 2, 3]\n[4, 5, 6]\n", &["row 0", "brackets"]),
        ("x,y\n", &["no row of numbers"]),
        ("\n \n", &["no row of numbers"]),
        ("1\0,\x002\0", &["UTF-8"]),
    ];
    for (text, words) in cases {
        assert_refused(vectors("a.csv", text), &[words, &["a.csv"]].concat());
    }
}

#[test]
fn a_later_value_settles_what_a_comma_means() {
    assert_eq!(vectors("a.csv", "1,250;2\n0,5;3\n").unwrap().into_values(), Values::F32(vec![1.25, 2.0, 0.5, 3.0]));
}

#[test]
fn ids_are_read_exactly() {
    for (name, text, columns) in [
        ("a.txt", "0\n1\n18446744073709551614\n-1\n", 1),
        ("labels", "id\r\n0\r\n1\r\n18446744073709551614\r\n-1\r\n", 1),
        ("a.csv", "0,1\n18446744073709551614,-1\n", 2),
        ("a.csv", ",0,1\n0,0,1\n1,18446744073709551614,-1\n", 2),
        ("a.tsv", "0.0 1.000000e+00\n18446744073709551614 -1.0\n", 2),
    ] {
        let read = ids(name, text).unwrap();
        assert_eq!(
            (read.column_count(), read.values()),
            (columns, &[0, 1, u64::MAX - 1, Ids::MISSING][..]),
            "{text:?}"
        );
    }
    for bad in ["2.5", "-2", "1e17", "1.000"] {
        assert_refused(ids("a.txt", format!("1\n{bad}\n")), &["row 1 (line 2)", bad]);
    }
}

/// 300 lines, each with what `start` gives and then four values, which are bytes or fractions.
fn rows_after(start: impl Fn(usize) -> String, are_whole: bool) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut value = || if are_whole { random.u8(..).to_string() } else { format!("{:?}", random.f32()) };
    (0..300).map(|row| start(row) + &[(); 4].map(|()| value()).join(",") + "\n").collect()
}

#[test]
fn an_index_of_levels_of_runs_or_of_floats_needs_a_setting() {
    for (text, likely) in [
        (rows_after(|row| format!("{},{},", row / 10, row % 10), true), 2),
        (rows_after(|row| format!("{},{},", row / 100, row % 100), false), 2),
        (rows_after(|row| format!("{},{},{},", row / 6, row / 2 % 3, row % 2), true), 3),
        (rows_after(|row| format!("{},", row / 100), false), 1),
        (rows_after(|row| format!("{row}.0,"), true), 1),
    ] {
        let setting = vectors("a.csv", &text).unwrap_err().setting();
        assert_eq!(setting, Some(Setting::IndexColumns { least: 0, likely }), "{}", &text[..99]);
    }
}

#[test]
fn a_scale_of_fractions_could_be_a_header() {
    let text = format!("0.0,0.1,0.2,0.30000000000000004\n{}", rows_after(|_| String::new(), false));
    assert_eq!(vectors("a.csv", text).unwrap_err().setting(), Some(Setting::Header));
}

#[test]
fn constant_columns_grids_and_small_sets_need_no_setting() {
    for text in [
        rows_after(|_| "0,0,".into(), true),
        rows_after(|row| format!("{},", row / 299), true),
        rows_after(|_| "1,".into(), false),
        rows_after(|row| if row == 200 { "0.5," } else { "0," }.into(), false),
        format!("0.0,1.0,2.0,3.0\n{}", rows_after(|_| String::new(), false)),
        (0..64).map(|at| format!("{},{},{}\n", at / 16, at / 4 % 4, at % 4)).collect(),
        "0.1,0.2,0.3,0.4\n0.9,0.1,0.5,0.2\n".into(),
    ] {
        assert_eq!(vectors("a.csv", &text).unwrap().rows(), text.lines().count());
    }
}
