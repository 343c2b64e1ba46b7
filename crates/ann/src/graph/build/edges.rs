//! From lists of nodes to edges: nearest neighbours, entries, pruning and linking.
//!
//! Only the edges need be on the device as a whole. The codes and the nearest neighbours stay there if there is room,
//! which is quicker, and gives the same graph.

use warpline_device::{Buffer, Resources, Result, View};

use super::entries::find_entries;
use super::knn::KnnSearch;
use super::link::link;
use super::prune::prune;
use super::table::NodeTable;
use crate::common::has_room;
use crate::kmeans::Buckets;

/// Without the codes, blocks need the room more than the neighbours do: those stay only if they fit so many times.
const COPIES_BESIDE_BLOCKS: usize = 4;

/// The edges and the entries. `held_out` has a flag for each node, as [`prune`] takes them.
pub(super) fn find_edges(
    res: &Resources,
    search: &KnnSearch,
    held_out: View<u8>,
    degree: usize,
) -> Result<(Buffer<u32>, Buckets)> {
    let (KnnSearch { encoder, nodes, voting }, len) = (search, search.nodes.len());
    let codes =
        has_room(res, len * encoder.bytes_per_row(nodes.dim)).then(|| encoder.encode(res, *nodes)).transpose()?;
    let mut neighbours = NodeTable::new(res, len, 2 * degree, if codes.is_some() { 1 } else { COPIES_BESIDE_BLOCKS })?;
    match codes {
        Some(codes) => search.among(res, codes.view(), &mut neighbours),
        None => search.in_blocks(res, &mut neighbours),
    }?;
    let entries = find_entries(res, &neighbours, voting.lists.groups.offsets.view(), degree)?;
    let kept = prune(res, neighbours, held_out, degree)?;
    Ok((link(res, kept, NodeTable::new(res, len, degree, 1)?)?, entries))
}

#[cfg(test)]
mod tests {
    use warpline_device::Device;
    use warpline_device::testing::{fail_spaced_allocations, sized};

    use super::*;
    use crate::distance::NO_ID;
    use crate::graph::build::votes::{Nearby, Voting};
    use crate::ivf::Partition;
    use crate::quantize::{Encoder, Encoding};
    use crate::vectors::Rows;

    fn limited(res: &Resources, bytes: usize) -> Result<Resources> {
        Resources::new(&res.device().with_memory_limit(bytes))?.with_threads(2)
    }

    /// Rows of mostly lower nodes, so that some have many reverse edges, and of which some are short.
    fn random_rows(nodes: usize, width: usize) -> Vec<Vec<u32>> {
        let mut random = fastrand::Rng::with_seed(width as u64);
        let row = |node: u32| {
            let mut others = Vec::from_iter((0..nodes as u32).filter(|&other| other != node));
            others.sort_by_cached_key(|&other| random.u32(..other + 20));
            others.truncate(if node.is_multiple_of(7) { random.usize(..width) } else { width });
            others
        };
        (0..nodes as u32).map(row).collect()
    }

    fn padded(rows: &[Vec<u32>], width: usize) -> Vec<u32> {
        rows.iter().flat_map(|row| row.iter().copied().chain(std::iter::repeat(NO_ID)).take(width)).collect()
    }

    fn plain_edges(rows: &[Vec<u32>], held_out: &[u8], degree: usize) -> Vec<u32> {
        let keep = |row: &Vec<u32>| {
            let leads = |via: u32, rank: usize| rows[via as usize].iter().take(rank + 1).any(|&to| to == row[rank]);
            let detours =
                |rank| row[..rank].iter().filter(|&&via| held_out[via as usize] == 0 && leads(via, rank)).count();
            let mut ranks = Vec::from_iter(0..row.len());
            ranks.sort_by_cached_key(|&rank| detours(rank));
            Vec::from_iter(ranks.into_iter().take(degree).map(|rank| row[rank]))
        };
        let kept = Vec::from_iter(rows.iter().map(keep));
        let link = |(node, own): (u32, &Vec<u32>)| {
            let at_rank = |rank| (0..).zip(&kept).filter(move |(_, row)| row.get(rank) == Some(&node)).map(|row| row.0);
            let (best, rest) = own.split_at(own.len().min(degree / 2));
            let targets = [(node + 1) % rows.len() as u32].into_iter().chain(best.iter().copied());
            let mut edges = Vec::new();
            for target in targets.chain((0..degree).flat_map(at_rank)).chain(rest.iter().copied()) {
                if !edges.contains(&target) {
                    edges.push(target);
                }
            }
            edges
        };
        padded(&Vec::from_iter((0..).zip(&kept).map(link)), degree)
    }

    #[test]
    fn pruning_and_linking_give_the_plain_edges_in_any_room() -> Result<()> {
        let res = Resources::new(&Device::from_env()?)?;
        for (nodes, degree) in sized([(900, 5), (300, 128)], [(70, 3), (40, 17)]) {
            let (rows, width) = (random_rows(nodes, 2 * degree), 2 * degree);
            let held_out = Vec::from_iter((0..nodes).map(|node| u8::from(node % 9 == 1)));
            let (expected, words) = (plain_edges(&rows, &held_out, degree), padded(&rows, width));
            let flags = Buffer::from_host(&res, &held_out)?;
            let kept = prune(&res, NodeTable::of(Buffer::from_host(&res, &words)?, width), flags.view(), degree)?;
            assert!(link(&res, kept, NodeTable::new(&res, nodes, degree, 1)?)?.to_vec(&res)? == expected);

            let through_files = |tight: &Resources| {
                let mut table = NodeTable::spilled(&res, nodes, width)?;
                table.write(&res, 0..nodes, |mut rows| rows.copy_from_host(&res, &words))?;
                link(tight, prune(tight, table, flags.view(), degree)?, NodeTable::spilled(&res, nodes, degree)?)
            };
            let tight = limited(&res, 8 * nodes * degree + 4096)?;
            assert!(through_files(&tight)?.to_vec(&tight)? == expected);
            let (edges, allocations) = fail_spaced_allocations(
                res.device(),
                sized(1, 3),
                &mut (),
                |_, ()| Ok(()),
                |res, ()| through_files(res),
            );
            assert!(allocations > 5 && edges.to_vec(&res)? == expected);
        }
        Ok(())
    }

    #[test]
    fn codes_that_do_not_fit_give_the_same_graph() -> Result<()> {
        let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
        let (len, dim, degree) = sized((20_000, 256, 4), (1100, 256, 2));
        // Few values make many ties.
        let values = Vec::from_iter((0..len * dim).map(|at| if at % dim < 8 { random.u8(..4).into() } else { 0.0 }));
        let (values, ids) = (Buffer::<f32>::from_host(&res, &values)?, Vec::from_iter(0..len as u32));
        let (rows, encoder) = (Rows::of_floats(values.view(), dim), Encoder::plain(Encoding::Sq8));
        let lists = Partition::new(&res, &encoder, rows.select(Buffer::from_host(&res, &ids)?.view()), &ids)?;
        let search = KnnSearch {
            encoder,
            nodes: rows.select(lists.groups.members.view()),
            voting: Voting::new(&res, &lists, 2),
        };
        let held_out = Buffer::filled(&res, len, 0)?;
        let graph = |res: &Resources| -> Result<_> {
            let (edges, entries) = find_edges(res, &search, held_out.view(), degree)?;
            Ok([edges.to_vec(res)?, entries.members.to_vec(res)?, entries.offsets.to_vec(res)?])
        };
        // A GPU's least pass needs its shortlists too.
        let limit = len * dim / 4 + if res.device().is_gpu() { 800 << 10 } else { 0 };
        let (tight, expected) = (limited(&res, limit)?, graph(&res)?);
        assert!(graph(&tight)? == expected);
        let no_folder = Resources::new(&tight.device().with_temp_folder("no/such/folder"))?;
        let refusal = NodeTable::new(&no_folder, limit, 1, 1).err().expect("it does not fit").to_string();
        assert!(refusal.contains("no/such/folder"), "{refusal}");

        let neighbours = |res: &Resources, fill: &dyn Fn(&mut NodeTable) -> Result<()>| {
            let mut table = NodeTable::spilled(res, len, 2 * degree)?;
            fill(&mut table).and_then(|()| table.into_buffer(res)?.to_vec(res))
        };
        let whole = neighbours(&res, &|out| search.among(&res, encoder.encode(&res, search.nodes)?.view(), out))?;
        assert!(neighbours(&res, &|out| search.in_blocks(&tight, out))? == whole);
        // Spans that vote among all lists choose the same ones, and among few, they find nearly the same neighbours.
        for (candidates, least_share) in [(lists.centres.view().len(), 1.0), (lists.centres.view().len() / 4 + 2, 0.9)]
        {
            let voting = Voting { nearby: Some(Nearby { span_tiles: 3, candidates }), ..search.voting };
            let found = neighbours(&res, &|out| KnnSearch { voting, ..search }.in_blocks(&tight, out))?;
            let same = found.iter().zip(&whole).filter(|(found, whole)| found == whole).count();
            assert!(same as f64 >= least_share * whole.len() as f64, "{same} of {}", whole.len());
        }
        let in_blocks = |res: &Resources, (): &mut ()| neighbours(res, &|out| search.in_blocks(res, out));
        assert!(fail_spaced_allocations(res.device(), sized(5, 1000), &mut (), |_, ()| Ok(()), in_blocks).0 == whole);
        Ok(())
    }
}
