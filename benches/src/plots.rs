//! The report as two SVG files: speed against recall, and speed against size.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

use crate::Outcome;
use crate::report::{Figure, Report, Timing};
use crate::table::with_prefix;

const OURS: &str = "Warpline";
const PANEL: (u32, u32) = (460, 320);
const FOOTER: u32 = 40;
/// The names in one of the footer's two lines.
const FOOTER_NAMES: usize = 8;
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    BLACK,
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];
/// Nobody runs a search at a lower recall.
const LEAST_RECALL: f64 = 0.8;

type Line<'a> = (&'a str, Vec<(f64, f64)>);
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

struct Panel<'a> {
    title: String,
    /// Ours is the first.
    lines: Vec<Line<'a>>,
    legend: SeriesLabelPosition,
}

pub fn draw(report: &Report, folder: &Path) -> Outcome {
    sheet(&folder.join("recall.svg"), report, &by_recall(report), |area, panel| {
        let least = panel.bounds(|point| point.0).start;
        panel.draw(area, least - 0.01..1.0, ["recall", "queries a second"], &|recall| format!("{recall:.2}"))
    })?;
    sheet(&folder.join("sizes.svg"), report, &by_size(report), |area, panel| {
        let sizes = panel.bounds(|point| point.0);
        panel.draw(area, (sizes.start / 1.5..sizes.end * 1.5).log_scale(), ["size", "items a second"], &label)
    })
}

fn timings(figure: &Figure) -> impl Iterator<Item = (&str, &Timing)> {
    [(OURS, &figure.ours)].into_iter().chain(figure.peers.iter().map(|(name, timing)| (&**name, timing)))
}

fn by_recall(report: &Report) -> Vec<Panel<'_>> {
    let panels = report.figures.iter().map(|figure| {
        let lines = timings(figure).map(|(name, timing)| (name, best_rates(&timing.curve, figure.items)));
        // The workload's own recall is but one point of the curve.
        let set = figure.workload.rsplit_once(", ").map_or(&*figure.workload, |(set, _)| set);
        Panel {
            title: format!("{set}, {} rows", figure.size),
            lines: lines.filter(|line| !line.1.is_empty()).collect(),
            legend: SeriesLabelPosition::MiddleLeft,
        }
    });
    panels.filter(|panel| panel.lines.first().is_some_and(|line| line.0 == OURS)).collect()
}

/// The settings that no other beats in both recall and speed.
fn best_rates(curve: &[(f64, f64)], items: usize) -> Vec<(f64, f64)> {
    let is_beaten = |own: &(f64, f64)| curve.iter().any(|other| other.0 >= own.0 && other.1 < own.1);
    let best = curve.iter().filter(|point| point.0 >= LEAST_RECALL && !is_beaten(point));
    best.map(|&(recall, seconds)| (recall, items as f64 / seconds)).collect()
}

fn by_size(report: &Report) -> Vec<Panel<'_>> {
    let mut workloads = BTreeMap::<_, Vec<Line>>::new();
    for figure in &report.figures {
        let lines = workloads.entry(&figure.workload).or_default();
        for (name, timing) in timings(figure) {
            let point = (figure.size as f64, figure.items as f64 / timing.seconds);
            match lines.iter_mut().find(|line| line.0 == name) {
                Some(line) => line.1.push(point),
                None => lines.push((name, vec![point])),
            }
        }
    }
    let swept = workloads.into_iter().filter(|(_, lines)| lines[0].1.len() > 1);
    swept.map(|(title, lines)| Panel { title: title.clone(), lines, legend: SeriesLabelPosition::LowerRight }).collect()
}

fn sheet(path: &Path, report: &Report, panels: &[Panel], draw: impl Fn(&Area, &Panel) -> Outcome) -> Outcome {
    if panels.is_empty() {
        // An earlier run's plot must not pass for this one's.
        return Ok(if path.exists() { fs::remove_file(path) } else { Ok(()) }?);
    }
    let (rows, columns) = (panels.len().div_ceil(2), 2);
    let height = PANEL.1 * rows as u32;
    let root = SVGBackend::new(path, (PANEL.0 * columns as u32, height + FOOTER)).into_drawing_area();
    root.fill(&WHITE)?;
    let (body, footer) = root.split_vertically(height);
    for (names, top) in Vec::from_iter(report.heading().split(", ")).chunks(FOOTER_NAMES).zip([4, 20]) {
        footer.draw_text(&names.join(", "), &("sans-serif", 13).into(), (10, top))?;
    }
    body.split_evenly((rows, columns)).iter().zip(panels).try_for_each(|(area, panel)| draw(area, panel))?;
    Ok(root.present()?)
}

fn label(value: &f64) -> String {
    with_prefix(*value).replace(".00", "").replace(".0 ", " ")
}

impl Panel<'_> {
    fn bounds(&self, of: impl Fn(&(f64, f64)) -> f64) -> Range<f64> {
        let values = self.lines.iter().flat_map(|line| &line.1).map(of);
        values.fold(f64::MAX..f64::MIN, |range, value| range.start.min(value)..range.end.max(value))
    }

    fn draw<X>(&self, area: &Area, xs: X, axes: [&str; 2], x_label: &dyn Fn(&f64) -> String) -> Outcome
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        // From zero, so that heights show ratios.
        let rates = 0.0..1.1 * self.bounds(|point| point.1).end;
        let mut builder = ChartBuilder::on(area);
        builder.caption(&self.title, ("sans-serif", 18)).margin(12).x_label_area_size(38).y_label_area_size(64);
        let mut chart = builder.build_cartesian_2d(xs, rates)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(axes[0]).y_desc(axes[1]).x_labels(6).y_labels(6).max_light_lines(0).label_style(("sans-serif", 15));
        mesh.x_label_formatter(x_label).y_label_formatter(&label).draw()?;
        for ((name, points), colour) in self.lines.iter().zip(COLOURS.into_iter().cycle()) {
            let mut points = points.clone();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let line = LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3);
            chart.draw_series(line)?.label(*name).legend(move |(x, y)| Circle::new((x + 12, y), 4, colour.filled()));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(self.legend.clone()).background_style(WHITE.mix(0.8));
        Ok(legend.label_font(("sans-serif", 15)).draw()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_keeps_only_the_best_settings() {
        let curve = [(0.5, 0.1), (0.9, 1.0), (0.85, 2.0), (0.99, 4.0)];
        assert_eq!(best_rates(&curve, 8), [(0.9, 8.0), (0.99, 2.0)]);
    }

    #[test]
    fn a_name_stays_text_and_no_stale_plot_is_left() {
        let (folder, ours) = (tempfile::tempdir().unwrap(), Timing { curve: vec![(0.9, 1.0)], ..Timing::default() });
        let figure = Figure { workload: "<b>&, recall 0.95".into(), items: 9, ours, ..Figure::default() };
        draw(&Report { figures: vec![figure], ..Report::default() }, folder.path()).unwrap();
        let path = folder.path().join("recall.svg");
        assert!(fs::read_to_string(&path).unwrap().contains("&lt;b&gt;&amp;, 0 rows"));
        draw(&Report::default(), folder.path()).unwrap();
        assert!(!path.exists());
    }
}
