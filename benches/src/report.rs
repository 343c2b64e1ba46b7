//! What a run found, as `report.json` holds it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Outcome;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub device: String,
    /// The bytes that a large copy reads and writes in a second.
    pub bandwidth: f64,
    pub versions: BTreeMap<String, String>,
    pub figures: Vec<Figure>,
    /// Missing peers, and workloads too large for the device.
    pub left_out: Vec<String>,
    pub failures: Vec<String>,
}

/// A workload at one size. Its result was right.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figure {
    pub workload: String,
    pub size: usize,
    /// The keys, entries or queries of one run.
    pub items: usize,
    /// What any method must read and write in one run.
    pub bytes: Option<usize>,
    pub ours: Timing,
    #[serde(default)]
    pub peers: BTreeMap<String, Timing>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub seconds: f64,
    pub recall: Option<f64>,
    #[serde(default)]
    pub note: String,
    /// The recall and the seconds of other settings.
    #[serde(default)]
    pub curve: Vec<(f64, f64)>,
}

impl Report {
    pub fn read(path: &Path) -> Outcome<Self> {
        let text = fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        let report = serde_json::from_slice(&text);
        Ok(report.map_err(|cause| format!("{} is not a benchmark's report.json: {cause}", path.display()))?)
    }

    pub fn heading(&self) -> String {
        let versions = Vec::from_iter(self.versions.iter().map(|(name, version)| format!("{name} {version}")));
        format!("{}; {}", self.device, versions.join(", "))
    }

    pub fn same_as(&self, figure: &Figure) -> Option<&Figure> {
        self.figures.iter().find(|own| (&own.workload, own.size) == (&figure.workload, figure.size))
    }
}

impl Figure {
    /// A peer is held to its quickest setting, and its curve has the points of all.
    pub fn add_peer(&mut self, name: &str, mut timing: Timing) {
        if let Some(mut other) = self.peers.remove(name) {
            if other.seconds < timing.seconds {
                std::mem::swap(&mut other, &mut timing);
            }
            timing.curve.append(&mut other.curve);
        }
        self.peers.insert(name.to_owned(), timing);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_keeps_its_quickest_setting_and_every_point() {
        let mut figure = Figure::default();
        for seconds in [3.0, 1.0, 2.0] {
            let timing = Timing { seconds, recall: None, note: seconds.to_string(), curve: vec![(0.9, seconds)] };
            figure.add_peer("peer", timing);
        }
        let peer = &figure.peers["peer"];
        assert_eq!((peer.seconds, &*peer.note, peer.curve.len()), (1.0, "1", 3));
    }
}
