//! Fitting a file's codes to the memory of the device that opens it, from its header alone.

use warpline_device::Result;

use super::graph::RESIDUAL_CODES;
use super::{FileResult, Section};
use crate::BuildParams;
use crate::quantize::Encoding;
use crate::segment::Room;

/// The codes that a segment's graph has in the file.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    rows: usize,
    encoding: Encoding,
    has_sq4: bool,
}

/// How its codes differ once it is open.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    pub drops_sq4: bool,
    pub shorter: Option<Encoding>,
}

impl Stored {
    /// Of segment `at`, if it has a graph. A false name is left for the graph to refuse.
    pub(super) fn of(file: &Section, at: usize, rows: usize) -> FileResult<Option<Self>> {
        let value = |name: &str| file.optional::<String>(&format!("{at}.{name}"));
        let (name, has_sq4) = (value(RESIDUAL_CODES)?.or(value("codes")?), value("nibble_stretch")?.is_some());
        let mut known = Encoding::OF_ROWS.into_iter().chain(Encoding::RABITQ);
        Ok(known.find(|known| Some(known.name()) == name.as_deref()).map(|encoding| Self { rows, encoding, has_sq4 }))
    }

    fn bytes(self, fit: Fit, params: &BuildParams, columns: usize) -> usize {
        let sq4_bytes = if self.has_sq4 && !fit.drops_sq4 { Encoding::Sq4.code_bytes(columns) } else { 0 };
        self.rows * params.resident_bytes(fit.shorter.unwrap_or(self.encoding).row_bytes(columns) + sq4_bytes)
    }
}

/// Sets aside room for each segment's graph and codes: as they are stored, or else without their SQ4 copies, or else as
/// short as a build would make them. Rows that need fp32 codes have no shorter ones.
pub(super) fn reserve(room: &mut Room, params: &BuildParams, dim: usize, all: &[Option<Stored>]) -> Result<Vec<Fit>> {
    let (columns, rows) = (params.metric.columns(dim), all.iter().flatten().map(|stored| stored.rows).sum());
    let code_room = room.code_room_for(params, rows, dim);
    let shortened = |stored: &Option<Stored>| {
        let shorter = stored
            .map(|stored| stored.encoding)
            .filter(|&own| own != Encoding::Fp32)
            .and_then(|own| own.or_rabitq(params.metric, columns, dim, code_room).filter(|&shorter| shorter != own));
        Fit { drops_sq4: true, shorter }
    };
    let bytes = |fits: &[Fit]| -> usize {
        all.iter().zip(fits).filter_map(|(stored, &fit)| stored.map(|own| own.bytes(fit, params, columns))).sum()
    };
    let mut unchanged = [false, true].into_iter().map(|drops_sq4| vec![Fit { drops_sq4, shorter: None }; all.len()]);
    let fits = unchanged.find(|fits| room.holds(bytes(fits))).unwrap_or_else(|| all.iter().map(shortened).collect());
    room.reserve(bytes(&fits)).map(|()| fits)
}
