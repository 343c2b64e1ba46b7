//! Escaping against CSV formula injection. An apostrophe before an id keeps a spreadsheet from computing it.

use std::borrow::Cow;
use std::path::Path;

/// Whether the ids in this file are escaped. Those in other text are for programs, and stand as they are.
pub(crate) fn is_sheet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["csv", "tsv"].iter().any(|sheet| extension.eq_ignore_ascii_case(sheet)))
}

/// An id that only looks escaped gets one more apostrophe too, so that [`unescape`] gives every id back.
pub(crate) fn escape(id: &str) -> Cow<'_, str> {
    if is_formula(id.trim_start_matches('\'')) { format!("'{id}").into() } else { id.into() }
}

pub(crate) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|id| is_formula(id.trim_start_matches('\''))).unwrap_or(cell)
}

/// A signed number or a word such as `@name` or `-x_Y-z` computes nothing, and other programs must find it unchanged.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let marks = if text.starts_with('@') { "_.- /@" } else { "_.- " };
    let is_word = |rest: &str| {
        rest.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
            && (rest.contains(char::is_alphabetic) || !rest.contains(['-', ' ']))
    };
    text.starts_with('=') || text.strip_prefix(['+', '-', '@']).is_some_and(|rest| !is_word(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_formulas_are_guarded_and_every_id_comes_back() {
        for id in ["=1+1", " =A1", "\t=1", "-2+3", "+1-555", "@SUM(1)", "-cmd|' /C calc'!A0", "'=1", "''-(1)"] {
            assert_eq!((&*escape(id), unescape(&escape(id))), (&*format!("'{id}"), id));
        }
        for id in ["-3", "+4.5", "-1e-3", "@name", "@scope/package", "-x_Y-z", "-", "a=b", "'tis", "'-3", ""] {
            assert_eq!((&*escape(id), unescape(id)), (id, id));
        }
    }
}
