//! Random frames, saved as pandas and spreadsheets save them, give the clean rows or a refusal.

use fastrand::Rng;
use warpline_io::{Setting, Values, VectorReader};

use crate::with_file;

struct Frame {
    values: Vec<Vec<f32>>,
    /// The header, if there is one, and then each row.
    lines: Vec<Vec<String>>,
    has_header: bool,
    index_columns: usize,
    /// Whether the manual says that its layout is recognised.
    is_recognised: bool,
}

/// Among few rows of whole numbers, nothing tells a shuffled index or a header of numbers from data.
fn frame(random: &mut Rng) -> Frame {
    let (are_whole, dim) = (random.u8(..3) == 0, random.usize(3..7));
    let rows = random.usize(if are_whole { 30..80 } else { 3..80 });
    let mut value = || if are_whole { random.u8(10..30).into() } else { random.f32() * 4.0 - 2.0 };
    let values = Vec::from_iter((0..rows).map(|_| Vec::from_iter((0..dim).map(|_| value()))));
    let spell = |value: &f32| if are_whole { value.to_string() } else { format!("{value:?}") };
    let mut lines = Vec::from_iter(values.iter().map(|row| Vec::from_iter(row.iter().map(spell))));

    let index_names: &[&str] = random
        .choice([
            &[][..],
            &[],
            &[""],
            &["index"],
            &["id"],
            &["", "Unnamed: 0"],
            &["", "Unnamed: 0.1", "Unnamed: 0"],
            &["", "index"],
            &["level_0", "index"],
            &["", "id"],
            &["doc_id"],
            &["sample"],
            &["", "sample"],
        ])
        .unwrap();
    for _ in index_names {
        let mut index = Vec::from_iter(0..3 * rows);
        match random.u8(..4) {
            0 => random.shuffle(&mut index),
            1 => index.retain(|row| row % 3 != 1),
            2 => index.rotate_left(1),
            _ => {}
        }
        lines.iter_mut().zip(index).for_each(|(line, row)| line.insert(0, row.to_string()));
    }
    let style = random.u8(..5);
    let name = |column: usize| match style {
        0 => column.to_string(),
        1 => format!("dim_{column}"),
        2 => (column + 1).to_string(),
        _ => (2000 + 5 * column).to_string(),
    };
    let (has_header, has_index_label) = (style < 4, index_names != [""] || random.bool());
    if has_header {
        let labels = index_names.iter().filter(|_| has_index_label).map(|name| name.to_string());
        lines.insert(0, labels.chain((0..dim).map(name)).collect());
    }
    let is_recognised =
        style < 2 && has_index_label && !index_names.iter().any(|name| ["doc_id", "sample"].contains(name));
    Frame { values, lines, has_header, index_columns: index_names.len(), is_recognised }
}

/// Returns the text, and whether it has a fault that no setting of the layout settles.
fn save(frame: &Frame, separator: &str, random: &mut Rng) -> (String, bool) {
    let mut lines = frame.lines.clone();
    let (at, width) = (random.usize(usize::from(frame.has_header)..lines.len()), lines[1].len());
    let fault = random.u8(..10);
    match fault {
        0 if frame.has_header => lines.insert(at.max(2), lines[0].clone()),
        1 => lines[at][frame.index_columns..].fill(String::new()),
        2 if separator != " " => lines.extend([vec![String::new(); width], vec![String::new(); width]]),
        3 if separator != " " && frame.has_header => {
            let mut title = vec![String::new(); width];
            title[0] = "Embeddings of March".into();
            lines.splice(0..0, [title, vec![String::new(); width]]);
        }
        _ => {}
    }
    let (ending, has_decimal_commas) = (random.choice(["\n", "\r\n"]).unwrap(), separator == ";" && random.bool());
    let spell = |cell: &String| match cell {
        _ if cell.contains(separator) => format!("\"{cell}\""),
        _ if has_decimal_commas && cell.parse::<f32>().is_ok() => cell.replace('.', ","),
        _ => cell.clone(),
    };
    let text =
        String::from_iter(lines.iter().map(|line| Vec::from_iter(line.iter().map(spell)).join(separator) + ending));
    // A last row of NaN without an index is only an empty row at the end.
    let is_harmless = fault == 1 && at + 1 == lines.len() && frame.index_columns == 0;
    if is_harmless { save(frame, separator, random) } else { (text, fault == 1 || (fault == 0 && frame.has_header)) }
}

#[test]
fn plain_rows_need_no_setting() {
    for (seed, rows) in (0..200).zip([1, 2, 5, 20, 30, 100].into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let mut cell = || if seed % 5 < 3 { random.u8(..).to_string() } else { random.f32().to_string() };
        let text = String::from_iter((0..rows).map(|_| [(); 16].map(|()| cell()).join(",") + "\n"));
        assert_eq!(crate::vectors("a.csv", &text).unwrap_or_else(|error| panic!("{error}: {text}")).rows(), rows);
    }
}

#[test]
fn every_layout_gives_the_clean_rows_or_names_what_settles_it() {
    let mut refusals = 0;
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let frame = frame(&mut random);
        let separator = random.choice([",", ",", ";", "\t", " "]).unwrap();
        let (text, is_faulty) = save(&frame, separator, &mut random);
        let shown = format!("seed {seed}:\n{}", String::from_iter(text.split_inclusive('\n').take(6)));
        let mut reader = VectorReader::new();
        let read = with_file("a.csv", &text, |path| {
            for _ in 0..2 {
                reader = match reader.read(path).err().and_then(|error| error.setting()) {
                    Some(Setting::Header) => reader.clone().header(frame.has_header),
                    Some(Setting::IndexColumns { .. }) => reader.clone().index_columns(frame.index_columns),
                    _ => break,
                };
                assert!(!frame.is_recognised || is_faulty || separator == " ", "{shown}");
                refusals += 1;
            }
            reader.read(path)
        });
        match read {
            Ok(read) => assert!(!is_faulty && read.into_values() == Values::F32(frame.values.concat()), "{shown}"),
            Err(error) => assert!(is_faulty, "{error}, {shown}"),
        }
    }
    assert!(refusals > 100);
}
