//! Hamming distance, against bits counted on the host.

use warpline_ann::{
    BuildParams, Device, ElementType, Index, IndexBuilder, Matrix, Metric, Queries, Resources, Result, SearchParams,
    Tags, WithinParams,
};

use crate::support::{Found, Random, assert_codes, resources, sized, through_graph};

type Bits = Vec<Vec<u8>>;

fn params() -> BuildParams {
    BuildParams::new(Metric::Hamming)
}

/// The signs of points in a few dimensions along random axes, as locality-sensitive hashing makes them.
fn hashes(rows: usize, bytes: usize) -> Bits {
    let mut random = Random::new(bytes as u64);
    let (axes, points) = (random.gaussian(8 * bytes, 12), random.gaussian(rows, 12));
    let bit = |row, axis| u8::from(points.row(row).iter().zip(axes.row(axis)).map(|(a, b)| a * b).sum::<f32>() > 0.0);
    let byte = |row, at: usize| (8 * at..8 * at + 8).fold(0, |byte, axis| byte << 1 | bit(row, axis));
    (0..rows).map(|row| (0..bytes).map(|at| byte(row, at)).collect()).collect()
}

fn matrix(res: &Resources, rows: &[Vec<u8>]) -> Matrix<u8> {
    Matrix::from_host(res, &rows.concat(), rows[0].len()).unwrap()
}

fn distance(a: &[u8], b: &[u8]) -> u32 {
    a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum()
}

/// Every row's distance and id, nearest first.
fn ranked(rows: &[Vec<u8>], query: &[u8]) -> Vec<(u32, u64)> {
    let mut all = Vec::from_iter(rows.iter().map(|row| distance(row, query)).zip(0..));
    all.sort_unstable();
    all
}

fn search(res: &Resources, index: &Index, queries: &[Vec<u8>], params: &SearchParams) -> Found {
    Found::read(res, &index.search(res, &matrix(res, queries), params).unwrap())
}

/// The share of the hits that are as near as the last true one, once each distance is known to be right.
#[track_caller]
fn recall(rows: &[Vec<u8>], queries: &[Vec<u8>], found: &Found) -> f64 {
    let matched = queries.iter().enumerate().map(|(at, query)| {
        let ((ids, distances), last) = (found.of_query(at), ranked(rows, query)[found.k - 1].0);
        assert!(ids.iter().map(|&id| distance(&rows[id as usize], query) as f32).eq(distances.iter().copied()));
        distances.iter().filter(|&&distance| distance <= last as f32).count()
    });
    matched.sum::<usize>() as f64 / found.ids.len() as f64
}

#[test]
fn exact_search_counts_bits_and_gives_ties_to_the_lower_id() {
    let res = resources();
    for &(bytes, len) in
        sized(&[(1, 20_000), (3, 700), (4, 129), (17, 1000), (2048, 70)][..], &[(1, 300), (5, 70), (17, 65)])
    {
        let mut rows = hashes(len + sized(130, 3), bytes);
        let mut queries = rows.split_off(len);
        (rows[0], queries[0]) = (vec![0; bytes], vec![255; bytes]);
        let index = Index::build(&res, &matrix(&res, &rows), &params().exact_only()).unwrap();
        assert_eq!((index.dim(), index.element_type()), (bytes, ElementType::U8));
        for (k, count) in [(1, queries.len()), (10, 1), (len.min(100), queries.len())] {
            let found = search(&res, &index, &queries[..count], &SearchParams::new(k).exact());
            for (at, query) in queries[..count].iter().enumerate() {
                let (ids, distances) = found.of_query(at);
                let hits = Vec::from_iter(distances.iter().map(|&distance| distance as u32).zip(ids.iter().copied()));
                assert_eq!(hits, ranked(&rows, query)[..k], "{bytes} bytes, k {k}, query {at}");
            }
        }
    }
}

#[test]
fn the_graph_holds_its_recall_also_once_saved_and_on_a_cpu() {
    let (res, cpu) = (resources(), Resources::new(&Device::cpu()).unwrap());
    for &bytes in sized(&[2, 8, 33][..], &[17]) {
        let mut rows = hashes(sized(7000, 170), bytes);
        let queries = rows.split_off(sized(6500, 150));
        let (index, mut file) = (Index::build(&res, &matrix(&res, &rows), &params().degree(16)).unwrap(), Vec::new());
        assert_codes(&index, "u8");
        index.write(&res, &mut file).unwrap();
        let (ask, least) = (through_graph(&index, 10, 0.95), sized(0.94, 0.85));
        let found = search(&res, &index, &queries, &ask);
        assert!(recall(&rows, &queries, &found) >= least, "{bytes} bytes");
        assert_eq!(search(&res, &Index::read(&res, &file[..]).unwrap(), &queries, &ask), found);
        assert!(
            recall(&rows, &queries, &search(&cpu, &Index::read(&cpu, &file[..]).unwrap(), &queries, &ask)) >= least
        );
        assert!(recall(&rows, &queries, &search(&res, &index, &queries, &SearchParams::new(10))) >= least);

        let few = &queries[..sized(300, 4)];
        let hits = few.iter().flat_map(|query| {
            index.search_one(&res, &Vec::from_iter(query.iter().map(|&byte| f32::from(byte))), &ask).unwrap()
        });
        let (ids, distances) = hits.map(|hit| (hit.id, hit.distance)).unzip();
        assert!(recall(&rows, few, &Found { ids, distances, ..found }) >= least - 0.02, "{bytes} bytes");
    }
}

#[test]
fn neighbours_ranges_and_groups_find_planted_copies() -> Result<()> {
    let (res, mut random, len) = (resources(), Random::new(1), sized(3000, 80));
    let mut rows = Vec::from_iter((0..len).map(|_| Vec::from_iter((0..16).map(|_| random.word() as u8))));
    // Row `len + at` differs from row `at` in its first `at % 4` bits.
    rows.extend((0..len).map(|at| [&[rows[at][0] ^ ((1 << (at % 4)) - 1)], &rows[at][1..]].concat()).collect::<Bits>());
    let index = Index::build(&res, &matrix(&res, &rows), &params().degree(16))?;
    let mostly = |is_right: &dyn Fn(usize) -> bool| (0..len).filter(|&at| is_right(at)).count() * 100 >= 94 * len;

    let nearest = index.neighbors(&res, &SearchParams::new(1))?.csr().values().to_vec(&res)?;
    assert!(mostly(&|at| nearest[at] == (at % 4) as f32));
    let groups = index.groups(&res, &WithinParams::new(2.0))?;
    assert!(mostly(&|at| groups.firsts()[len + at] as usize == if at % 4 <= 2 { at } else { len + at }));
    let within = index.search_within(&res, &matrix(&res, &rows[..4]), &WithinParams::new(2.0).exact())?;
    assert_eq!(within.csr().values().to_vec(&res)?, [0.0, 0.0, 0.0, 1.0, 0.0, 2.0, 0.0]);
    Ok(())
}

#[test]
fn changes_keep_the_rows_packed_and_searchable() -> Result<()> {
    let (res, rows) = (resources(), hashes(sized(400, 60), 6));
    let mut builder = IndexBuilder::new(&res, 50, 6, &params().degree(8))?;
    builder.push(&res, &rows[..50].concat())?;
    let (index, mut file) = (builder.finish(&res, None)?, Vec::new());
    index.add(&res, &matrix(&res, &rows[50..]))?;
    index.recalibrate(&res, &Queries::new(&res, &matrix(&res, &rows[..20]))?.sample(&res, 10)?)?;
    index.delete(&res, &[rows.len() as u64 - 1])?;
    index.write(&res, &mut file).unwrap();
    let index = Index::read(&res, &file[..]).unwrap();
    let found = search(&res, &index, &rows[rows.len() - 5..], &SearchParams::new(3));
    assert_eq!(recall(&rows[..rows.len() - 1], &rows[rows.len() - 5..], &found), 1.0);
    assert_eq!((index.metric(), index.vectors::<u8>(&res, &[55])?.to_vec(&res)?), (Metric::Hamming, rows[55].clone()));
    Ok(())
}

#[test]
fn anything_but_packed_bits_is_refused() -> Result<()> {
    let (res, ask) = (resources(), SearchParams::new(1));
    let (floats, signed) = (Matrix::from_host(&res, &[1.0f32, 0.0], 1)?, Matrix::from_host(&res, &[1i8], 1)?);
    let index = Index::build(&res, &Matrix::from_host(&res, &[1u8, 2], 1)?, &params().exact_only())?;
    let errors = [
        Index::build(&res, &floats, &params()).err(),
        Index::build(&res, &signed, &params().store(ElementType::U8)).err(),
        params().store(ElementType::F16).check(1, 1).err(),
        IndexBuilder::new(&res, 2, 1, &params())?.push(&res, &[1.0f32]).err(),
        index.add(&res, &floats).err(),
        index.search(&res, &floats, &ask).err(),
        index.search(&res, &Queries::new(&res, &signed)?, &ask).err(),
        index.search_within(&res, &floats, &WithinParams::new(1.0)).err(),
        index.search_one(&res, &[0.5], &ask).err(),
        index.search_one(&res, &[256.0], &ask).err(),
    ];
    for (at, error) in errors.into_iter().enumerate() {
        assert!(error.is_some_and(|error| error.to_string().contains("bits packed into u8")), "case {at}");
    }
    assert!(params().check(1, 2048).is_ok() && params().check(1, 2049).unwrap_err().to_string().contains("16392 bits"));
    assert!(index.export_hnswlib(&res, Vec::new()).unwrap_err().to_string().contains("hnswlib has no"));
    Ok(())
}

#[test]
fn each_tag_is_searched_exactly_with_or_without_many_ties() {
    let res = resources();
    for &bytes in sized(&[1, 16, 700][..], &[1, 17]) {
        let mut rows = hashes(sized(3000, 150), bytes);
        let queries = rows.split_off(rows.len() - sized(60, 4));
        let index = Index::build(&res, &matrix(&res, &rows), &params().exact_only()).unwrap();
        let tags = |count| Tags::new((0..count as u64).map(|row| row % 2));
        index.set_tags(&res, &tags(rows.len())).unwrap();
        let found = search(&res, &index, &queries, &SearchParams::new(4).tag_each(tags(queries.len())));
        for (at, query) in queries.iter().enumerate() {
            let own = ranked(&rows, query).into_iter().map(|hit| hit.1).filter(|id| id % 2 == at as u64 % 2);
            assert_eq!(found.of_query(at).0, Vec::from_iter(own.take(4)), "{bytes} bytes, query {at}");
        }
    }
}

#[test]
fn a_scan_of_every_list_finds_the_nearest_and_the_file_is_of_version_2() {
    let (res, mut rows, mut file) = (resources(), hashes(sized(4000, 150), 5), Vec::new());
    let queries = rows.split_off(rows.len() - sized(60, 4));
    let index = Index::build(&res, &matrix(&res, &rows), &params().degree(4)).unwrap();
    assert_eq!(recall(&rows, &queries, &search(&res, &index, &queries, &SearchParams::new(4).probes(999))), 1.0);
    index.write(&res, &mut file).unwrap();
    assert!(String::from_utf8_lossy(&file[..80]).contains(r#""version":"2""#));
}
