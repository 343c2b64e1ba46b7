//! How much static shared memory each kernel has.
//!
//! Every function and variable has a section of its own, so relocations lead from a kernel to the description of each
//! `__shared__` variable that it can reach.

use std::collections::{HashMap, HashSet};
use std::io;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use super::translate::{ENTRY_PREFIX, SHARED_DESCRIPTION};

const MAX_BYTES: usize = 48 << 10;

pub fn by_kernel(object: &[u8]) -> io::Result<Vec<(String, usize)>> {
    let kernels = measure(object).map_err(io::Error::other)?;
    match kernels.iter().find(|(_, bytes)| *bytes > MAX_BYTES) {
        None => Ok(kernels),
        Some((name, bytes)) => {
            Err(io::Error::other(format!("{name} uses too much shared data ({bytes} bytes, {MAX_BYTES} max)")))
        }
    }
}

fn measure(object: &[u8]) -> object::Result<Vec<(String, usize)>> {
    let file = object::File::parse(object)?;
    let (mut entries, mut sizes) = (Vec::new(), HashMap::new());
    for symbol in file.symbols() {
        let (name, Some(section)) = (symbol.name()?, symbol.section_index()) else { continue };
        if let Some(kernel) = name.strip_prefix(ENTRY_PREFIX).filter(|_| symbol.is_global()) {
            entries.push((kernel, section));
        } else if name.contains(SHARED_DESCRIPTION) {
            let size = file.section_by_index(section)?.data()?.first_chunk().copied();
            sizes.insert(section, size.map_or(0, usize::from_le_bytes));
        }
    }
    let total = |(kernel, entry): (&str, _)| {
        let (mut reached, mut open) = (HashSet::from([entry]), vec![entry]);
        while let Some(section) = open.pop() {
            for (_, relocation) in file.section_by_index(section)?.relocations() {
                let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
                open.extend(file.symbol_by_index(symbol)?.section_index().filter(|&next| reached.insert(next)));
            }
        }
        let bytes: usize = reached.iter().filter_map(|section| sizes.get(section)).sum();
        Ok((kernel.to_owned(), bytes.next_multiple_of(16)))
    };
    entries.into_iter().map(total).collect()
}
