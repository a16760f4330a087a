//! The tables that `sacctmgr` prints: with `|` between the cells, or in columns of fixed width.

use super::value::{FieldAccess, equals_any};
use super::{ImportError, SourceText};

pub(super) struct SacctmgrTable<'a> {
    text: &'a SourceText,
    /// The command that prints the complete table.
    command: &'a str,
    header: Vec<&'a str>,
    rows: Vec<(usize, Vec<&'a str>)>,
}

#[derive(Clone, Copy)]
pub(super) struct SacctmgrRow<'a> {
    table: &'a SacctmgrTable<'a>,
    line: usize,
    cells: &'a [&'a str],
}

impl<'a> SacctmgrTable<'a> {
    /// Reads a table that has at least the columns in `required_columns`.
    pub(super) fn parse(
        text: &'a SourceText,
        command: &'a str,
        required_columns: &[&str],
    ) -> Result<Self, ImportError> {
        let hint = format!("supply the complete output of `{command}`");
        let mut lines = (1..)
            .zip(text.body.lines())
            .filter(|(_, line)| !line.trim().is_empty())
            .peekable();
        let (_, header_line) = lines
            .next()
            .ok_or_else(|| text.build_error(format!("there is no table: {hint}")))?;
        let separator = lines
            .next_if(|(_, line)| line.chars().all(|c| c == '-' || c.is_whitespace()))
            .map(|(_, line)| line);
        let header = split_row(header_line, separator).unwrap_or_default();
        if let Some(column) = required_columns
            .iter()
            .find(|column| !header.iter().any(|name| equals_any(name, &[column])))
        {
            return Err(
                text.build_error(format!("the first line names no column {column}: {hint}"))
            );
        }
        let mut rows = Vec::new();
        for (number, line) in lines {
            let cells = split_row(line, separator).filter(|cells| cells.len() == header.len());
            let cells = cells.ok_or_else(|| {
                text.build_line_error(number, format!("the row does not fit the columns: {hint}"))
            })?;
            if let Some(truncated) = cells
                .iter()
                .find(|cell| separator.is_some() && cell.ends_with('+'))
            {
                return Err(text.build_line_error(
                    number,
                    format!("`{truncated}` is truncated to fit its column: {hint}"),
                ));
            }
            rows.push((number, cells));
        }
        Ok(Self {
            text,
            command,
            header,
            rows,
        })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = SacctmgrRow<'_>> {
        self.rows.iter().map(|(line, cells)| SacctmgrRow {
            table: self,
            line: *line,
            cells,
        })
    }

    pub(super) fn build_error(&self, cause: &str) -> ImportError {
        self.text.build_error(format!(
            "{cause}: supply the complete output of `{}`",
            self.command
        ))
    }
}

/// `separator` is the row of dashes below the header of a fixed-width table.
fn split_row<'a>(line: &'a str, separator: Option<&str>) -> Option<Vec<&'a str>> {
    match separator {
        Some(separator) => split_fixed_width(line, separator),
        None => Some(line.split('|').map(str::trim).collect()),
    }
}

/// Splits `line` at the spaces in `separator`. `None` if it has text at one of those offsets.
fn split_fixed_width<'a>(mut line: &'a str, separator: &str) -> Option<Vec<&'a str>> {
    let mut cells = Vec::new();
    for dashes in separator.split_whitespace() {
        let end = line
            .char_indices()
            .nth(dashes.len())
            .map_or(line.len(), |(offset, _)| offset);
        let (cell, rest) = line.split_at(end);
        if cell.trim_end().contains('\t') {
            return None;
        }
        cells.push(cell.trim());
        line = if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix(' ')?
        };
    }
    line.trim().is_empty().then_some(cells)
}

impl<'a> SacctmgrRow<'a> {
    /// The cell in the column, unless it is empty.
    pub(super) fn get_cell(&self, column: &str) -> Option<&'a str> {
        let index = self
            .table
            .header
            .iter()
            .position(|name| name.eq_ignore_ascii_case(column))?;
        Some(self.cells[index]).filter(|cell| !cell.is_empty())
    }

    pub(super) fn build_error(&self, cause: String) -> ImportError {
        self.table.text.build_line_error(self.line, cause)
    }
}

impl FieldAccess for SacctmgrRow<'_> {
    fn get_text(&self, key: &str) -> Option<&str> {
        self.get_cell(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_rows(body: &str) -> Result<Vec<[String; 2]>, String> {
        let text = SourceText::new("qos.txt", body.to_owned());
        let table = SacctmgrTable::parse(&text, "list", &["Name", "MaxWall"])
            .map_err(|error| error.to_string())?;
        Ok(table
            .rows()
            .map(|row| ["name", "maxwall"].map(|key| row.get_cell(key).unwrap_or("").to_owned()))
            .collect())
    }

    #[test]
    fn each_layout_gives_the_same_cells() {
        let expected = parse_rows("Name|MaxWall\nlong|7-0\nfree|\n").unwrap();
        assert_eq!(expected, [["long", "7-0"], ["free", ""]]);
        assert_eq!(
            parse_rows("Name|MaxWall|\r\n\r\nlong|7-0|\r\nfree||").unwrap(),
            expected
        );
        assert_eq!(
            parse_rows("  Name MaxWall \n------ ------- \n  long     7-0 \n  free\n").unwrap(),
            expected
        );
    }

    #[test]
    fn malformed_table_names_the_command_to_run() {
        let cases = [
            ("long|7-0\n", "qos.txt: the first line names no column Name"),
            ("Name|MaxWall\nlong", "qos.txt:2: the row does not fit"),
            (
                "  Name MaxWall\n------ -------\ninter+     7-0\n",
                "qos.txt:3: `inter+` is truncated",
            ),
            (
                "  Name MaxWall\n------ -------\nlong\t7-0\n",
                "qos.txt:3: the row does not fit",
            ),
        ];
        for (body, expected_prefix) in cases {
            let error = parse_rows(body).unwrap_err();
            assert!(
                error.starts_with(expected_prefix) && error.ends_with("output of `list`"),
                "{error}"
            );
        }
    }
}
