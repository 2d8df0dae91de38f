//! Tables of numbers as text, as spreadsheets, NumPy and people write them.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::element::Number;
use super::{Array, Element, Kind, MAX_BYTES, OUT_OF_MEMORY};
use crate::files;

/// Stands for any run of blanks as a delimiter.
const BLANKS: u8 = b' ';

/// How programs write a missing value. A row of these is no heading.
const MISSING_VALUES: [&str; 4] = ["na", "n/a", "null", "none"];

/// An array of rows and columns, or of one dimension if there is only one row or column.
/// `path` appears in warnings.
pub(super) fn decode(file: &[u8], element: Element, path: &Path) -> Result<Array> {
    let name = path.display();
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    ensure!(
        !text.contains('\0'),
        "it is not UTF-8 text, nor UTF-16 with a byte-order mark"
    );
    let table = Table::new(&text);
    let has_decimal_commas = table.has_decimal_commas()?;
    let mut bytes = Vec::new();
    let mut rows = 0;
    let mut columns = 0;
    let mut begins_with_column_numbers = false;
    let heading_columns = table.for_each_row(|cells| {
        if rows == 0 {
            columns = cells.len();
            begins_with_column_numbers = cells.iter().zip(0..).all(|(it, n)| it.parse() == Ok(n));
        }
        rows += 1;
        ensure!(
            cells.len() == columns,
            "its length is {}, but the first row's is {columns}",
            cells.len()
        );
        let room = bytes.try_reserve(columns * element.bytes);
        room.context(OUT_OF_MEMORY)?;
        for (cell, column) in cells.iter().zip(1..) {
            let number = parse_cell(cell, element, has_decimal_commas);
            bytes.extend(number.with_context(|| format!("column {column}"))?);
        }
        let fits = bytes.len() as u64 <= MAX_BYTES;
        ensure!(fits, "the array is larger than the limit of 2 GiB");
        Ok(())
    })?;
    ensure!(rows > 0, "it holds no numbers");
    if let Some(named) = heading_columns.filter(|&it| it != columns && table.delimiter != BLANKS) {
        log::warn!("the heading of {name} has a length of {named}, but its rows have {columns}");
    }
    // This is the heading that pandas writes for unnamed columns.
    if begins_with_column_numbers && heading_columns.is_none() && rows > 1 && columns > 1 {
        log::warn!("the first row of {name} counts as data, though it may number the columns");
    }
    // This is how a spreadsheet saves an empty cell of its only column.
    if columns == 1
        && text
            .trim()
            .lines()
            .any(|it| matches!(it.trim(), "" | "\"\""))
    {
        log::warn!("the empty lines of {name} are passed over, though they may be missing numbers");
    }
    let shape = if rows == 1 || columns == 1 {
        vec![rows * columns]
    } else {
        vec![rows, columns]
    };
    Ok(Array {
        element,
        shape,
        bytes,
    })
}

fn parse_cell(cell: &str, element: Element, has_decimal_commas: bool) -> Result<Vec<u8>> {
    ensure!(!cell.is_empty(), "the number is missing");
    let mut cell = cell.replace('\u{2212}', "-");
    if has_decimal_commas {
        cell = cell.replace(',', ".");
    }
    // NumPy writes integers as 3.000000000000000000e+00 unless it is told otherwise.
    if element.kind != Kind::Float
        && cell.contains(['.', 'e', 'E'])
        && let Ok(value) = cell.parse::<f64>()
    {
        let is_exact = value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64;
        ensure!(is_exact, "write {cell} with all its digits");
        return Ok(element.encode(Number::Float(value))?[..element.bytes].to_vec());
    }
    element.parse(&cell)
}

struct Table<'t> {
    text: &'t str,
    delimiter: u8,
}

impl<'t> Table<'t> {
    /// The first line of numbers shows the delimiter. A comma comes last, as beside another
    /// delimiter it is part of a number.
    fn new(text: &'t str) -> Self {
        let mut lines = text.split(['\n', '\r']).map(str::trim);
        let line = lines.find(|line| begins_as_number(line.trim_start_matches(['"', ',', ';'])));
        let line = line.unwrap_or(",").replace(",\t", ",");
        let mut candidates = [b';', b'|', b'\t', b','].into_iter();
        let delimiter = candidates.find(|&it| line.contains(char::from(it)));
        Self {
            text,
            delimiter: delimiter.unwrap_or(BLANKS),
        }
    }

    /// Visits the rows of numbers. Empty rows, comments, headings and row labels are passed over.
    /// Returns how many cells the last heading has.
    fn for_each_row(&self, mut visit: impl FnMut(&[&str]) -> Result<()>) -> Result<Option<usize>> {
        let mut reader = ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .from_reader(self.text.as_bytes());
        let mut record = StringRecord::new();
        let mut has_begun = false;
        let mut heading_columns = None;
        let mut has_row_labels = false;
        while reader.read_record(&mut record)? {
            let mut cells: Vec<_> = record.iter().collect();
            if self.delimiter == BLANKS {
                cells.retain(|cell| !cell.is_empty());
            }
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let is_comment = |first: &&str| *first == "#" || first.starts_with("# ");
            if cells.first().is_none_or(is_comment) {
                continue;
            }
            if !has_begun && is_heading(&cells) {
                // pandas and R leave the heading of their row labels empty.
                has_row_labels = cells[0].is_empty();
                heading_columns = Some(cells.len() - usize::from(has_row_labels));
                continue;
            }
            has_begun = true;
            visit(&cells[usize::from(has_row_labels)..])
                .with_context(|| format!("line {}", self.line_of(&record)))?;
        }
        Ok(heading_columns)
    }

    /// A record's position lies before the empty lines above it.
    fn line_of(&self, record: &StringRecord) -> usize {
        let position = record.position().map_or(0, |it| it.byte() as usize);
        let rest = self.text[position..].trim_start_matches(['\n', '\r']);
        let above = &self.text[..self.text.len() - rest.len()];
        1 + above.matches(['\n', '\r']).count() - above.matches("\r\n").count()
    }

    /// Whether commas are decimal marks. Fails if a mark could as well separate thousands.
    fn has_decimal_commas(&self) -> Result<bool> {
        let mut commas = Mark::new(',');
        let mut points = Mark::new('.');
        self.for_each_row(|cells| {
            for cell in cells {
                commas.note(cell);
                points.note(cell);
                ensure!(
                    commas.example.is_none() || points.example.is_none(),
                    "with `{cell}`, numbers have both commas and points; \
                     write them without thousands separators"
                );
            }
            Ok(())
        })?;
        commas.check_is_decimal()?;
        // Semicolons are the delimiter where a point separates thousands.
        if self.delimiter == b';' {
            points.check_is_decimal()?;
        }
        Ok(commas.example.is_some())
    }
}

/// What a table shows of its use of commas, or of points.
struct Mark {
    mark: char,
    /// The first number that has it.
    example: Option<String>,
    /// Whether it stands somewhere where it cannot separate thousands.
    is_decimal: bool,
}

impl Mark {
    fn new(mark: char) -> Self {
        Self {
            mark,
            example: None,
            is_decimal: false,
        }
    }

    fn note(&mut self, cell: &str) {
        if let Some((before, after)) = cell.split_once(self.mark) {
            let before = before.trim_start_matches(['-', '+', '\u{2212}']);
            let leads_thousands = (1..=3).contains(&before.len()) && !before.starts_with('0');
            let is_three_digits = |group: &str| group.len() == 3 && group.parse::<u16>().is_ok();
            self.is_decimal |= !leads_thousands || !after.split(self.mark).all(is_three_digits);
            self.example.get_or_insert_with(|| cell.into());
        }
    }

    fn check_is_decimal(&self) -> Result<()> {
        match &self.example {
            Some(number) if !self.is_decimal => bail!(
                "in `{number}`, the `{}` may mark decimals or thousands; save the table with \
                 commas between its cells, decimal points and no thousands separators",
                self.mark
            ),
            _ => Ok(()),
        }
    }
}

fn begins_as_number(text: &str) -> bool {
    let text = text.trim_start_matches(['-', '+', '\u{2212}', '.']);
    let word = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next();
    text.starts_with(|c: char| c.is_ascii_digit())
        || word.is_some_and(|it| it.parse::<f64>().is_ok())
}

/// Whether a row has only words, so that no damaged row of numbers is taken for a heading.
fn is_heading(cells: &[&str]) -> bool {
    cells.iter().filter(|cell| !cell.is_empty()).all(|cell| {
        let word = cell.trim_start_matches('#').to_lowercase();
        let is_spreadsheet_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
        let is_missing = MISSING_VALUES.contains(&word.as_str()) || is_spreadsheet_error;
        cell.contains(char::is_alphabetic) && !begins_as_number(cell) && !is_missing
    })
}

/// A line for each index of the first dimension. The name of the file chooses the delimiter.
pub(super) fn encode(array: &Array, path: &Path) -> Result<Vec<u8>> {
    let delimiter = match files::extension(path).as_str() {
        "csv" => ',',
        "tsv" => '\t',
        _ => ' ',
    };
    let columns: usize = array.shape.iter().skip(1).product();
    let mut text = String::new();
    for (value, count) in array.values().zip(1..) {
        let end = if count % columns == 0 {
            '\n'
        } else {
            delimiter
        };
        text.try_reserve(value.len() + 1).context(OUT_OF_MEMORY)?;
        write!(text, "{value}{end}")?;
    }
    Ok(text.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(element: &str, file: impl AsRef<[u8]>) -> Result<String> {
        let array = decode(file.as_ref(), element.parse()?, Path::new("a.csv"))?;
        let values: Vec<_> = array.values().collect();
        Ok(format!("{array}: {}", values.join(" ")))
    }

    #[test]
    fn a_table_is_the_same_however_it_was_saved() {
        let expected = "f32 2x2: 1.5 -2.0 0.25 4000.0";
        for text in [
            "1.5,-2\n0.25,4000",
            "\u{feff}x,y\r\n1.5,-2\r\n\r\n0.25,4e3\r\n,\r\n",
            "Results of run 3,\r\rx,y\r\"1.5\",\"-2\",\r.25,+4000,\r",
            "sep=;\nx;y\n1,5;\u{2212}2\n0,25;4000\n",
            "\"1,5\",-2\n\"0,25\",4000\n",
            "1,5\t-2\n0,25\t4000\n",
            ",x,y\n0,1.5,-2\n1,0.25,4000\n",
            "\"\",\"x\",\"y\"\n\"1\",1.5,-2\n\"2\",0.25,4000\n",
            "1.5,\t-2\n0.25,\t4000\n",
            "# 2 rows\n  1.5   -2\n# more\n 0.25 4000 \n",
        ] {
            assert_eq!(read("f32", text).unwrap(), expected, "{text:?}");
            let units = "\u{feff}"
                .encode_utf16()
                .chain(text.trim_start_matches('\u{feff}').encode_utf16());
            let utf16: Vec<_> = units.flat_map(u16::to_le_bytes).collect();
            assert_eq!(read("f32", utf16).unwrap(), expected, "{text:?}");
        }
        assert_eq!(read("s8", "-3.000e+00\n0x10\n").unwrap(), "s8 2: -3 16");
        assert_eq!(read("f32", "nan,inf\n").unwrap(), "f32 2: NaN inf");
    }

    #[test]
    fn what_is_missing_or_ambiguous_is_named() {
        for (text, cause) in [
            (
                "1,2\n\n\n3\n",
                "line 4: its length is 1, but the first row's is 2",
            ),
            ("1,,3\n", "line 1: column 2: the number is missing"),
            ("N/A,N/A\n1,2\n", "line 1: column 1: `N/A` is not a number"),
            ("1\n#N/A\n", "line 2: column 1: `#N/A` is not a number"),
            (
                "x\n#DIV/0!\n2\n",
                "line 2: column 1: `#DIV/0!` is not a number",
            ),
            ("$1,$2\n3,4\n", "`$1` is not a number"),
            ("1,2\ntotal,3\n", "`total` is not a number"),
            ("\"1,234\",5\n", "decimals or thousands"),
            ("1.000;5\n", "decimals or thousands"),
            ("1.234,5;5\n", "both commas and points"),
            ("1.5\n", "1.5 is not a whole number"),
            ("1e19\n", "all its digits"),
            ("x,y\n", "no numbers"),
        ] {
            let error = format!("{:#}", read("s32", text).unwrap_err());
            assert!(error.contains(cause), "{text:?}: {error}");
        }
    }

    #[test]
    fn every_type_survives_a_round_trip() {
        for element in ["u8", "s16", "u64", "s64", "f16", "f32", "f64"] {
            let array = Array::random(element.parse().unwrap(), vec![7, 3], 1).unwrap();
            for name in ["a.csv", "a.tsv", "a.txt"] {
                let text = encode(&array, Path::new(name)).unwrap();
                assert_eq!(
                    decode(&text, array.element, Path::new(name)).unwrap(),
                    array
                );
            }
        }
    }
}
