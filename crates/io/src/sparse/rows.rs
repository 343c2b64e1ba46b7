//! A sparse matrix, row by row.

use super::SparseMatrix;

impl SparseMatrix {
    /// A matrix of these rows alone.
    ///
    /// # Panics
    ///
    /// If one is past the last.
    #[must_use]
    pub fn select_rows(&self, rows: &[u64]) -> Self {
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for &row in rows {
            entries.extend(self.row(row as usize));
            offsets.push(entries.len() as u64);
        }
        let columns = entries.iter().map(|&entry| self.columns()[entry]).collect();
        Self::new(offsets, columns, self.values().picked(&entries), self.column_count()).expect("each row was valid")
    }

    /// Each row's product with itself. Entries that repeat a column are added up first.
    pub fn squared_lengths(&self) -> Vec<f64> {
        let of_row = |row| {
            let mut entries = Vec::from_iter(self.row(row));
            entries.sort_by_key(|&entry| self.columns()[entry]);
            let cells = entries.chunk_by(|&a, &b| self.columns()[a] == self.columns()[b]);
            let values = cells.map(|cell| cell.iter().map(|&entry| self.values().get(entry)).sum::<f64>());
            values.fold(0.0, |sum, value| sum + value * value)
        };
        (0..self.rows()).map(of_row).collect()
    }
}
