//! The report as text.

use comfy_table::{CellAlignment, Table, presets};

use crate::report::{Figure, Report, Timing};

const TEXT_COLUMNS: [&str; 3] = ["Workload", "Peer", "Notes"];

pub fn render(report: &Report, baseline: Option<&Report>) -> String {
    let mut header = vec!["Workload", "Size", "Time", "Items/s", "Of a copy", "Peer", "Its time", "Ratio", "Notes"];
    let mut lines = vec![report.heading(), format!("A copy moves {}B/s.", with_prefix(report.bandwidth))];
    if let Some(baseline) = baseline {
        header.insert(3, "Over baseline");
        lines.push(format!("The baseline is from {}", baseline.heading()));
    }
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(&header);
    for figure in &report.figures {
        let mut peers = Vec::from_iter(&figure.peers);
        peers.sort_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
        let mut peers = peers.into_iter().map(|(name, timing)| {
            [with_notes(name, timing), time(timing.seconds), ratio(timing.seconds / figure.ours.seconds)]
        });
        let own = own_cells(figure, report, baseline);
        let blanks = vec![String::new(); own.len()];
        table.add_row(own.into_iter().chain(peers.next().unwrap_or_default()).chain([notes(&figure.ours)]));
        table.add_rows(peers.map(|peer| blanks.iter().cloned().chain(peer)));
    }
    for (column, _) in table.column_iter_mut().zip(header).filter(|(_, name)| !TEXT_COLUMNS.contains(name)) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    lines.push(format!("\n{table}\n\nA ratio above 1 means that Warpline, in this run, is the faster."));
    lines.extend(report.left_out.iter().map(|why| format!("Left out: {why}")));
    lines.extend(report.failures.iter().map(|why| format!("FAILED: {why}")));
    lines.join("\n")
}

fn own_cells(figure: &Figure, report: &Report, baseline: Option<&Report>) -> Vec<String> {
    let seconds = figure.ours.seconds;
    let mut cells = vec![figure.workload.replace('|', "\\|"), figure.size.to_string(), time(seconds)];
    cells.extend(baseline.map(|old| old.same_as(figure).map_or("new".into(), |old| ratio(old.ours.seconds / seconds))));
    let share = figure.bytes.map(|bytes| format!("{:.0}%", 100.0 * bytes as f64 / seconds / report.bandwidth));
    cells.extend([with_prefix(figure.items as f64 / seconds), share.unwrap_or_default()]);
    cells
}

fn notes(timing: &Timing) -> String {
    let recall = timing.recall.map(|recall| format!("recall {recall:.3}"));
    Vec::from_iter(recall.into_iter().chain((!timing.note.is_empty()).then(|| timing.note.clone()))).join(", ")
}

fn with_notes(name: &str, timing: &Timing) -> String {
    let notes = notes(timing);
    if notes.is_empty() { name.to_owned() } else { format!("{name} ({notes})") }
}

fn three_digits(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 99.95) + usize::from(value < 9.995))
}

fn ratio(value: f64) -> String {
    format!("{}x", three_digits(value))
}

pub fn time(seconds: f64) -> String {
    let (unit, name) = [(1.0, "s"), (1e-3, "ms")].into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-6, "us"));
    format!("{} {name}", three_digits(seconds / unit))
}

pub fn with_prefix(value: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (unit, name) = units.into_iter().find(|unit| value >= unit.0).unwrap_or((1.0, ""));
    format!("{} {name}", three_digits(value / unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(seconds: f64, sizes: &[usize]) -> Report {
        let timing = |seconds| Timing { seconds, ..Timing::default() };
        let peers = [("Slow".to_owned(), timing(0.08)), ("Swift".to_owned(), timing(0.001))].into();
        let (workload, ours) = ("a|b".to_owned(), timing(seconds));
        let figure = Figure { workload, size: 0, items: 5000, bytes: Some(1_000_000), ours, peers };
        let figures = sizes.iter().map(|&size| Figure { size, ..figure.clone() }).collect();
        Report { bandwidth: 2e9, figures, ..Report::default() }
    }

    #[test]
    fn a_row_has_its_rate_its_share_its_baseline_and_its_quickest_peer_first() {
        let text = render(&report(0.002, &[7, 8]), Some(&report(0.003, &[7])));
        let rows = text.lines().filter(|line| line.starts_with('|')).skip(2);
        let rows = Vec::from_iter(rows.map(|row| row.replace(' ', "")));
        assert_eq!(rows[0], r"|a\|b|7|2.00ms|1.50x|2.50M|25%|Swift|1.00ms|0.50x||");
        assert_eq!(rows[1], "|||||||Slow|80.0ms|40.0x||");
        assert!(rows[2].starts_with(r"|a\|b|8|2.00ms|new|"), "{text}");
    }
}
