use warpline_ann::{BuildParams, Index, Matrix, Metric, Names, Resources};

use crate::support::{resources, sized};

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

fn row(res: &Resources) -> Matrix<u8> {
    Matrix::from_host(res, &[1], 1).unwrap()
}

#[test]
fn no_name_is_lost_beside_other_writers_and_compaction() {
    let (res, each) = (resources(), sized(200, 3));
    let index = &named(&res, Names::of_text(), &["first"]);
    let name = |writer: usize, at: usize| format!("{writer}-{at}");
    std::thread::scope(|scope| {
        for writer in 0..5 {
            scope.spawn(move || {
                let res = &resources();
                for name in (0..each).map(|at| name(writer, at)) {
                    match writer {
                        0 | 1 => _ = index.add_named(res, &row(res), &[name]).unwrap(),
                        2 | 3 => {
                            let mut names = Names::clone(&index.names());
                            let label = names.insert(&name);
                            index.set_names(res, names).unwrap();
                            index.add_labelled(res, &row(res), &[label]).unwrap();
                        }
                        _ => {
                            index.add_named(res, &row(res), &[&name]).unwrap();
                            index.delete(res, &[index.names().label(&name).unwrap()]).unwrap();
                            index.compact(res).unwrap();
                        }
                    }
                }
            });
        }
    });
    let names = index.names();
    for (writer, at) in (0..5).flat_map(|writer| (0..each).map(move |at| (writer, at))) {
        let is_there = names.label(&name(writer, at)).is_some_and(|label| index.contains(label));
        assert_eq!(is_there, writer < 4, "{writer}-{at}");
    }
}

#[test]
fn a_refused_addition_leaves_no_name() {
    let (res, params) = (resources(), BuildParams::new(Metric::L2).exact_only());
    let (index, pair) = (named(&res, Names::of_text(), &["a"]), Matrix::from_host(&res, &[1.0f32, 0.5], 1).unwrap());
    for (ids, words) in [(&["b", "b"][..], "\"b\" is also at position 0"), (&["b"], "give each"), (&["b", "c"], "u8")] {
        let message = index.add_named(&res, &pair, ids).unwrap_err().to_string();
        assert!(message.contains(words) && index.names().label("b").is_none(), "{message}");
    }
    assert_eq!(index.add_named(&res, &row(&res), &["a"]).unwrap().replaced, 1);
    assert!(index.contains(index.names().label("a").unwrap()));
    assert!(index.set_names(&res, Names::of_integers()).is_err());
    assert!(Index::build(&res, &pair, &params).unwrap().add_named(&res, &row(&res), &["a"]).is_err());

    let integers = Index::build_labelled(&res, &pair, &[1, 2], &params).unwrap();
    assert!(integers.add_named(&res, &row(&res), &["a"]).unwrap_err().to_string().contains("is no integer"));
    assert_eq!(integers.add_named(&res, &pair, &["2", "-03"]).unwrap().replaced, 1);
    assert!(integers.contains(integers.names().label("-3").unwrap()));
}
