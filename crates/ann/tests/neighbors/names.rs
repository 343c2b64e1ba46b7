use warpline_ann::{BuildParams, Index, Matrix, Metric, Names, Resources};

use crate::support::resources;

fn named(res: &Resources, mut names: Names, ids: &[&str]) -> Index {
    let labels = Vec::from_iter(ids.iter().map(|id| names.insert(id)));
    let vectors = Matrix::from_host(res, &vec![1u8; ids.len()], 1).unwrap();
    let index = Index::build_labelled(res, &vectors, &labels, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    index.set_names(res, names).unwrap();
    index
}

#[test]
fn a_label_is_the_same_in_every_version() {
    assert_eq!(["", "warp"].map(|name| Names::of_text().insert(name)), [11307352287106012775, 7321546312549373672]);
}

#[test]
fn a_file_keeps_the_names_of_the_live_rows_only() {
    let (res, ids) = (resources(), ["", "a,\"b\"\n", "żółw", "a secret"]);
    let (index, mut bytes) = (named(&res, Names::of_text(), &ids), Vec::new());
    index.delete(&res, &[index.names().label("a secret").unwrap()]).unwrap();
    index.write(&res, &mut bytes).unwrap();
    assert!(!bytes.windows(6).any(|window| window == b"secret"));
    assert_eq!(Index::read(&res, &bytes[..]).unwrap().names(), named(&res, Names::of_text(), &ids[..3]).names());
}

#[test]
fn a_merge_joins_names_and_refuses_a_repeat_or_another_type() {
    let res = resources();
    let [first, second, repeat] = [["a", "b"], ["c", "d"], ["e", "a"]].map(|ids| named(&res, Names::of_text(), &ids));
    let (merged, _) = Index::merge(&res, &[&first, &second]).unwrap();
    assert_eq!(merged.names(), named(&res, Names::of_text(), &["a", "b", "c", "d"]).names());
    let refusal = |other: &Index| Index::merge(&res, &[&first, other]).unwrap_err().to_string();
    assert!(refusal(&repeat).contains("\"a\" is also in the index at position 0"));
    assert!(refusal(&named(&res, Names::of_integers(), &["-1"])).contains("integers"));
}
