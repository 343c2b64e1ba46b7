//! The methods that CSR and COO matrices share: each is a pattern, and a value for each of its entries.

macro_rules! accessors {
    ($pattern:ident) => {
        /// Fails unless there is one value for each entry.
        pub fn new(pattern: $pattern<I>, values: Buffer<T>) -> Result<Self> {
            super::check_len("values", values.len(), pattern.entries(), "entries")?;
            Ok(Self { pattern, values })
        }

        /// Where the entries are. Clone it to share it with another matrix.
        pub fn pattern(&self) -> &$pattern<I> {
            &self.pattern
        }

        /// The entries' values, in the order of the pattern's columns.
        pub fn values(&self) -> View<'_, T> {
            self.values.view()
        }

        /// The values, to change.
        pub fn values_mut(&mut self) -> ViewMut<'_, T> {
            self.values.view_mut()
        }

        /// The pattern and the values, with no copy.
        pub fn into_parts(self) -> ($pattern<I>, Buffer<T>) {
            (self.pattern, self.values)
        }

        /// The number of rows.
        pub fn rows(&self) -> usize {
            self.pattern.rows()
        }

        /// The number of columns.
        pub fn column_count(&self) -> usize {
            self.pattern.column_count()
        }

        /// The number of entries, with duplicates and stored zeros.
        pub fn entries(&self) -> usize {
            self.pattern.entries()
        }
    };
}

pub(super) use accessors;
