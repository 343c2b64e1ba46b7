//! Which of the registered kernels ran.

use warpline_emulator::Log;

use crate::registry::{self, Variant};

pub struct Coverage(Vec<(Variant, u64)>);

impl Coverage {
    pub fn of(log: &Log) -> Self {
        Self(
            registry::variants()
                .map(|variant| (variant, log.launches(variant.kernel.name(), variant.defines())))
                .collect(),
        )
    }

    pub fn table(&self) -> String {
        let rows = self.0.iter().map(|(variant, count)| format!("{count:8}  {variant}\n"));
        format!("launches  kernel\n{}", rows.collect::<String>())
    }

    pub fn never_launched(&self) -> impl Iterator<Item = Variant> {
        self.0.iter().filter(|(_, count)| *count == 0).map(|&(variant, _)| variant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_variant_does_not_cover_another() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("launches"), "top_k_block\tKEY=u32\n").unwrap();
        let coverage = Coverage::of(&Log::read(folder.path()).unwrap());
        let missed: Vec<_> = coverage.never_launched().map(|variant| variant.to_string()).collect();
        assert_eq!(missed.len(), registry::variants().count() - 1);
        assert!(missed.contains(&"top_k_block KEY=u64".into()));
        assert!(coverage.table().contains("       1  top_k_block KEY=u32\n"));
    }
}
