//! Files whose checksums hold and whose contents are false.

use safetensors::SafeTensors;
use warpline_ann::{BuildParams, Device, FileError, Index, Metric, Resources, SearchParams};

use crate::file::varied;
use crate::model::{Model, bytes_of, floats};
use crate::support::{Random, Type, resources, search, sized};

/// Where each tensor lies, in order, as another reader of safetensors finds them.
fn spans(bytes: &[u8]) -> Vec<(String, std::ops::Range<usize>)> {
    let (len, header) = SafeTensors::read_metadata(bytes).unwrap();
    let span = |name: String| {
        let (start, end) = header.info(&name).unwrap().data_offsets;
        (name, 8 + len + start..8 + len + end)
    };
    header.offset_keys().into_iter().map(span).collect()
}

/// Makes the checksums hold, as the manual describes them.
fn sealed(mut bytes: Vec<u8>, spans: &[(String, std::ops::Range<usize>)]) -> Vec<u8> {
    let [(_, first), tensors @ .., (_, last)] = spans else { panic!("there are checksums") };
    let sums = Vec::from_iter(tensors.iter().flat_map(|(_, span)| crc32fast::hash(&bytes[span.clone()]).to_le_bytes()));
    bytes[last.clone()].copy_from_slice(&sums);
    let header_sum = u64::from(crc32fast::hash(&bytes[..first.start]));
    bytes[first.clone()].copy_from_slice(&header_sum.to_le_bytes());
    bytes
}

#[test]
fn a_false_value_or_tensor_is_named() {
    let res = resources();
    let bytes = bytes_of(&res, &varied(&res).1);
    let spans = spans(&bytes);
    assert!(sealed(bytes.clone(), &spans) == bytes);
    let error_with = |at: usize, new: &[u8]| {
        let mut forged = bytes.clone();
        forged[at..][..new.len()].copy_from_slice(new);
        Index::read(&res, &sealed(forged, &spans)[..]).unwrap_err()
    };
    let find = |text: &str| bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
    let newer = error_with(find(r#""version":"1""#), br#""version":"3"?"#);
    assert!(matches!(newer, FileError::NewerVersion { found: 3, .. }), "{newer}");
    for (old, new, message) in [
        (r#""degree":"4""#, r#""degree":"2""#, "0.edges must be rows of 2 U32"),
        (r#""dim":"3""#, r#""dim":"0""#, "dim must be at least 1"),
        (r#""segments":"2""#, r#""segments":"1""#, "is no part of an index"),
        (r#""segments":"2""#, r#""segments":"3""#, "2.vectors are missing"),
        (r#""next_number":"43""#, r#""next_number":"41""#, "1.numbers must lie between"),
    ] {
        let error = error_with(find(old), new.as_bytes()).to_string();
        assert!(error.contains(message), "{error}");
    }
    let nan = f32::NAN.to_bits();
    for (tensor, words, message) in [
        ("0.edges", &[36, 1][..], "0.edges of node 0 must be distinct nodes"),
        ("0.edges", &[5, 5], "0.edges of node 0 must be distinct nodes"),
        ("0.entries", &[36], "0.entries must be rising nodes"),
        ("0.entry_offsets", &[0, 99], "0.entry_offsets must divide"),
        ("0.node_rows", &[40], "0.node_rows must"),
        ("0.node_rows", &[7, 7], "0.node_rows must"),
        ("0.next_copy", &[0], "0.node_rows must"),
        ("0.centres", &[nan], "0.centres must be finite"),
        ("0.origin", &[nan], "0.origin must"),
        ("0.calibration", &[0, 0], "0.calibration has a row"),
        ("0.vectors", &[nan], "row 0 of the vectors holds NaN"),
        ("0.labels", &[1, 1, 1, 1], "is also at position 0"),
        ("0.live", &[0, 0], "0.live must have a bit that is set"),
    ] {
        let (_, span) = spans.iter().find(|(name, _)| name == tensor).unwrap();
        let error = error_with(span.start, bytemuck::cast_slice(words));
        assert!(matches!(error, FileError::Damaged { .. }) && error.to_string().contains(message), "{tensor}: {error}");
    }
}

#[test]
fn an_index_with_an_unknown_optional_section_is_searched_but_never_saved_without_it() {
    let res = resources();
    let (model, index) = varied(&res);
    let mut bytes = bytes_of(&res, &index);
    // The queries of the calibration, which an index can do without, become the section.
    let at = bytes.windows(9).position(|window| window == br#""queries""#).unwrap();
    bytes[at..][..9].copy_from_slice(br#""extra.q""#);
    let spans = spans(&bytes);
    let mut bytes = sealed(bytes, &spans);
    let index = Index::read(&res, &bytes[..]).unwrap();
    model.assert_matches(&res, &index, &model.rows.slice(0..1));
    index.compact(&res).unwrap();
    let error = index.write(&res, Vec::new()).unwrap_err();
    assert!(matches!(error, FileError::UnreadSection { name, .. } if name == "extra.q"));

    bytes[spans.iter().find(|(name, _)| name == "extra.q").unwrap().1.start] ^= 1;
    assert!(matches!(Index::read(&res, &bytes[..]), Err(FileError::Damaged { .. })));
}

#[test]
fn a_beam_search_in_a_list_with_no_entries_starts_from_the_first_of_all() {
    let (res, cpu) = (resources(), Resources::new(&Device::cpu()).unwrap());
    let (rows, queries) = Random::new(2).noise(Type::U8, 620, 4).hold_out(20);
    let mut bytes = bytes_of(&cpu, &rows.index(&cpu, &BuildParams::new(Metric::L2).degree(8)).unwrap());
    let spans = spans(&bytes);
    let (_, offsets) = spans.iter().find(|(name, _)| name == "0.entry_offsets").unwrap();
    // The last list gets all the entries.
    assert!(offsets.len() > 3 * 4);
    bytes[offsets.start..offsets.end - 4].fill(0);
    let bytes = sealed(bytes, &spans);
    let [found, expected] = [&res, &cpu]
        .map(|res| search(res, &Index::read(res, &bytes[..]).unwrap(), &queries, &SearchParams::new(5).beam(20)));
    assert_eq!(found, expected);
    Model::numbered(&rows, Metric::L2).assert_recall(&queries, &found, 0.9);
}

/// Under the checker, this also shows that no search leaves its memory.
#[test]
fn any_forged_word_is_refused_or_harmless() {
    let (res, mut random) = (resources(), Random::new(1));
    let (model, index) = varied(&res);
    let (bytes, queries, mut accepted) = (bytes_of(&res, &index), floats(&res, &model.rows.slice(0..1)), 0);
    let spans = spans(&bytes);
    for (_, span) in spans[1..spans.len() - 1].iter().cycle().take(sized(1500, 32)) {
        let word = [0, 1, random.below(45) as u32, u32::MAX, f32::MAX.to_bits(), random.word() as u32][random.below(6)];
        let mut forged = bytes.clone();
        forged[span.start + 4 * random.below(span.len() / 4)..][..4].copy_from_slice(&word.to_le_bytes());
        match Index::read(&res, &sealed(forged, &spans)[..]) {
            // Such a row is no damage, but its distances cannot be told.
            Ok(index) if index.search_one(&res, &[0.0; 3], &SearchParams::new(1)).is_err() => {
                let error = index.search(&res, &queries, &SearchParams::new(3).beam(8)).err();
                assert!(error.is_none_or(|error| error.to_string().contains("flow f32; scale")));
            }
            Ok(index) => {
                assert_eq!(index.search(&res, &queries, &SearchParams::new(3).beam(8)).unwrap().queries(), 1);
                assert!(!index.search_one(&res, model.rows.row(1), &SearchParams::new(3).beam(8)).unwrap().is_empty());
                accepted += 1;
            }
            Err(error) => assert!(matches!(error, FileError::Damaged { .. }), "{error}"),
        }
    }
    assert!(accepted > 0);
}
