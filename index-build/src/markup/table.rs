//! Builds a rectangular table cell by cell.

use crate::page::Block;

const MAX_SPAN: usize = 64;
/// A longer cell is prose, and is not repeated in the rows that it spans.
const MAX_REPEATED_CELL_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct TableBuilder {
    rows: Vec<TableRow>,
    /// The column index of the open cell.
    column: usize,
    /// For each column, how many more rows its last cell spans.
    remaining_row_spans: Vec<usize>,
    caption: String,
    /// Multi-line code, which a cell cannot preserve, and which is emitted after the table.
    deferred_blocks: Vec<Block>,
    /// The number of open nested tables. Their text is appended to the outer cell.
    pub nesting_depth: usize,
}

#[derive(Default)]
struct TableRow {
    cells: Vec<String>,
    has_data: bool,
}

impl TableBuilder {
    pub(super) fn begin_row(&mut self) {
        if self.nesting_depth == 0 {
            self.rows.push(TableRow::default());
        }
    }

    /// Opens a cell, and returns the number of cells added, including spanned ones.
    pub(super) fn begin_cell(
        &mut self,
        is_header: bool,
        column_span: usize,
        row_span: usize,
    ) -> usize {
        if self.nesting_depth > 0 {
            return 0;
        }
        if self.rows.is_empty() {
            self.begin_row();
        }
        let Some((row, previous_row)) = self.rows.split_last_mut() else {
            return 0;
        };
        let initial_cell_count = row.cells.len();
        while let Some(remaining_rows) = self
            .remaining_row_spans
            .get_mut(row.cells.len())
            .filter(|remaining_rows| **remaining_rows > 0)
        {
            *remaining_rows -= 1;
            let text = previous_row
                .last()
                .and_then(|previous_row| previous_row.cells.get(row.cells.len()));
            row.cells.push(
                text.filter(|text| text.len() <= MAX_REPEATED_CELL_BYTES)
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        self.column = row.cells.len();
        row.has_data |= !is_header;
        row.cells
            .resize(self.column + column_span.clamp(1, MAX_SPAN), String::new());
        self.remaining_row_spans
            .resize(self.remaining_row_spans.len().max(row.cells.len()), 0);
        self.remaining_row_spans[self.column..row.cells.len()]
            .fill(row_span.clamp(1, MAX_SPAN) - 1);
        row.cells.len() - initial_cell_count
    }

    pub(super) fn push_text(&mut self, text: &str, is_item: bool) {
        let cell = self
            .rows
            .last_mut()
            .and_then(|row| row.cells.get_mut(self.column));
        let cell = cell.unwrap_or(&mut self.caption);
        if !cell.is_empty() {
            cell.push_str(if is_item && !cell.ends_with(['.', ':', ',', ';']) {
                "; "
            } else {
                " "
            });
        }
        cell.push_str(text);
    }

    pub(super) fn defer_block(&mut self, code: Block) {
        self.deferred_blocks.push(code);
    }

    /// Counts the empty cells that [`Self::finish`] appends to short rows.
    pub(super) fn count_padding_cells(&self) -> usize {
        self.rows
            .iter()
            .map(|row| self.remaining_row_spans.len() - row.cells.len())
            .sum()
    }

    pub(super) fn finish(mut self) -> Vec<Block> {
        self.rows
            .retain(|row| row.cells.iter().any(|cell| !cell.is_empty()));
        let is_column_used = |column: usize| {
            self.rows
                .iter()
                .any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
        };
        let columns: Vec<usize> = (0..self.remaining_row_spans.len())
            .filter(|&column| is_column_used(column))
            .collect();
        let has_header = self.rows.len() > 1 && !self.rows[0].has_data;
        let mut rows = self.rows.into_iter().map(|mut row| {
            let cells = columns
                .iter()
                .map(|&column| row.cells.get_mut(column).map(std::mem::take));
            cells.map(Option::unwrap_or_default).collect::<Vec<_>>()
        });
        let mut blocks =
            Vec::from_iter((!self.caption.is_empty()).then_some(Block::Label(self.caption)));
        if columns.len() > 1 {
            let header = if has_header {
                rows.next().unwrap_or_default()
            } else {
                Vec::new()
            };
            blocks.push(Block::Table {
                header,
                rows: rows.collect(),
            });
        } else {
            // A single-column table is only a border around text.
            blocks.extend(rows.flatten().map(Block::Paragraph));
        }
        blocks.extend(self.deferred_blocks);
        blocks
    }
}
