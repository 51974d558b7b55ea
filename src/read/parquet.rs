//! Parquet tables. Each leaf of the schema is a column: a struct gives `pos.x`, and a list gives lists.

use std::fs::File;
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, Type};
use serde_json::Value as Json;

use super::ReadOptions;
use super::array::seconds;
use super::formats::Format;
use super::guard::guarded;
use super::input::{Input, Stored};
use super::source::Source;
use super::table::{self, Batches, Columnar, Heading, Value};
use super::text::printable;
use super::warnings::Warnings;
use crate::{Error, Result};

pub(super) const FORMAT: Format = Format { recognises: |head| head.bytes.starts_with(b"PAR1"), open };

/// A batch aims at this many values; a row may hold a whole frame.
const BATCH_VALUES: usize = 4096;

type Decoded<T> = std::result::Result<T, ParquetError>;

/// A leaf of the schema.
#[derive(Clone, Default)]
struct Leaf {
    path: Vec<String>,
    /// The definition level at which each enclosing list has an item, from the outside in.
    lists: Vec<i16>,
    /// The definition level of a value that is there.
    level: i16,
    /// The seconds in each of its units, if it holds dates or durations.
    tick: Option<f64>,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let stored = Arc::new(input.store()?);
    let file = stored.open()?;
    let file = Arc::new(guarded(|| SerializedFileReader::new(file))?);
    let schema = file.metadata().file_metadata().schema_descr_ptr();
    let mut leaves = Vec::new();
    guarded(|| -> Decoded<()> {
        schema.root_schema().get_fields().iter().for_each(|field| collect(field, Leaf::default(), &mut leaves));
        Ok(())
    })?;
    let mut names: Vec<String> = leaves.iter().map(|leaf| printable(leaf.path.join(".").as_bytes())).collect();
    let about = file.metadata().file_metadata();
    let described = |key| about.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref();
    let pandas: Json = described("pandas").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let durations = described("ARROW:schema").and_then(super::arrow::durations).unwrap_or_default();
    for ((leaf, name), column) in leaves.iter_mut().zip(&names).zip(schema.columns()) {
        let of_arrow = || durations.iter().find(|(own, _)| own == name).map(|(_, tick)| *tick);
        leaf.tick = tick(column).or_else(of_arrow).or_else(|| duration(&pandas, name));
    }
    let dates = (0..leaves.len()).filter(|&at| leaves[at].tick.is_some()).collect();
    let (range, rows) = (range_index(&pandas).filter(|(name, ..)| !names.contains(name)), about.num_rows());
    names.extend(range.iter().map(|(name, ..)| name.clone()));
    let records = Columnar::new(move |at| {
        if let Some((_, start, step)) = range.as_ref().filter(|_| at == leaves.len()) {
            let (start, step) = (*start, *step);
            return Ok(
                Box::new((0..rows).map(move |row| Ok(vec![Value::Number(start + row as f64 * step)]))) as Batches
            );
        }
        let packing = file.metadata().row_groups().first().and_then(|group| group.columns().get(at));
        if packing.is_some_and(|column| matches!(column.compression(), Compression::BROTLI(_) | Compression::LZO)) {
            return Err(Error::new(
                "Brotli and LZO compression are not read",
                "Save it with Snappy, gzip, zstd or LZ4",
            ));
        }
        let (file, stored, leaf) = (file.clone(), stored.clone(), leaves[at].clone());
        let mut column = Column { file, stored, at, leaf, group: 0, reader: None, rows: 1 };
        Ok(Box::new(std::iter::from_fn(move || guarded(|| column.batch()).transpose())) as Batches)
    });
    table::open(records, Heading { dates, ..Heading::new("Parquet", names, in_folder) }, options, warnings)
}

/// The name, the start and the step of an index of which pandas has stored no more than these.
fn range_index(pandas: &Json) -> Option<(String, f64, f64)> {
    let index = pandas["index_columns"].as_array()?.iter().find(|index| index["kind"] == "range")?;
    Some((printable(index["name"].as_str()?.as_bytes()), index["start"].as_f64()?, index["step"].as_f64()?))
}

/// The seconds in the unit of a duration, as pandas describes it.
fn duration(pandas: &Json, name: &str) -> Option<f64> {
    let column = pandas["columns"].as_array()?.iter().find(|column| column["field_name"] == name)?;
    Some(seconds(column["numpy_type"].as_str()?)?(1.0))
}

fn collect(node: &Type, mut leaf: Leaf, leaves: &mut Vec<Leaf>) {
    let repetition = node.get_basic_info().repetition();
    leaf.level += i16::from(repetition != Repetition::REQUIRED);
    leaf.lists.extend((repetition == Repetition::REPEATED).then_some(leaf.level));
    // A list is stored as NAME.list.element. If its items are structs, their fields are what matters.
    let is_item = !leaf.lists.is_empty() && matches!(node.name(), "list" | "element" | "item" | "array");
    if !is_item {
        leaf.path.push(node.name().to_owned());
    } else if node.is_group() && node.get_fields().len() > 1 {
        leaf.path.clear();
    }
    match node {
        Type::PrimitiveType { .. } => leaves.push(leaf),
        Type::GroupType { fields, .. } => fields.iter().for_each(|field| collect(field, leaf.clone(), leaves)),
    }
}

struct Column {
    file: Arc<SerializedFileReader<File>>,
    stored: Arc<Stored>,
    at: usize,
    leaf: Leaf,
    /// The next row group, and the reader of the current one.
    group: usize,
    reader: Option<ColumnReader>,
    /// How many rows to ask for.
    rows: usize,
}

impl Column {
    /// Empty at the end of a row group.
    fn batch(&mut self) -> Decoded<Option<Vec<Value>>> {
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None if self.group == self.file.num_row_groups() => return Ok(None),
            None => {
                self.stored.meter.set_share(self.group as u64, self.file.num_row_groups() as u64);
                self.group += 1;
                self.file.get_row_group(self.group - 1)?.get_column_reader(self.at)?
            }
        };
        let about = self.file.metadata().file_metadata().schema_descr().column(self.at);
        // What the stored integers are to be divided by.
        let unit = match self.leaf.tick {
            Some(tick) if tick < 1.0 => tick.recip().round(),
            Some(tick) => tick.recip(),
            None if about.converted_type() == ConvertedType::DECIMAL => 10f64.powi(about.type_scale()),
            None => 1.0,
        };
        let is_unsigned = matches!(about.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let integer = |n: i64| if unit == 1.0 { Value::integer(n) } else { Value::Number(n as f64 / unit) };
        let bytes = |bytes: &[u8]| match (about.logical_type_ref(), bytes) {
            (Some(LogicalType::Float16), &[low, high]) => Value::Number(half::f16::from_le_bytes([low, high]).into()),
            (_, [first, rest @ ..]) if about.converted_type() == ConvertedType::DECIMAL => {
                let digits = rest.iter().fold(i128::from(*first as i8), |sum, &byte| sum << 8 | i128::from(byte));
                Value::Number(digits as f64 / unit)
            }
            _ => Value::Text(bytes.to_vec()),
        };
        let rows = match &mut reader {
            ColumnReader::BoolColumnReader(reader) => self.read(reader, |truth| Value::integer(truth.into())),
            ColumnReader::Int32ColumnReader(reader) if is_unsigned => self.read(reader, |n| integer((n as u32).into())),
            ColumnReader::Int32ColumnReader(reader) => self.read(reader, |n| integer(n.into())),
            ColumnReader::Int64ColumnReader(reader) if is_unsigned => {
                self.read(reader, |n| if n < 0 { Value::Text((n as u64).to_string().into_bytes()) } else { integer(n) })
            }
            ColumnReader::Int64ColumnReader(reader) => self.read(reader, integer),
            ColumnReader::Int96ColumnReader(reader) => {
                self.read(reader, |time| Value::Number(time.to_micros() as f64 / 1e6))
            }
            ColumnReader::FloatColumnReader(reader) => self.read(reader, |x| Value::Number(x.into())),
            ColumnReader::DoubleColumnReader(reader) => self.read(reader, Value::Number),
            ColumnReader::ByteArrayColumnReader(reader) => self.read(reader, |text| bytes(text.data())),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => self.read(reader, |text| bytes(text.data())),
        }?;
        self.reader = (!rows.is_empty()).then_some(reader);
        Ok(Some(rows))
    }

    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> Value,
    ) -> Decoded<Vec<Value>> {
        let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (count, _, levels) =
            reader.read_records(self.rows, Some(&mut defined), Some(&mut repeated), &mut values)?;
        self.rows = (BATCH_VALUES * count / levels.max(1)).max(1);
        let (mut rows, mut values) = (Vec::with_capacity(count), values.into_iter().map(convert));
        for at in 0..levels {
            let (defined, repeated) = (defined.get(at).copied().unwrap_or(0), repeated.get(at).copied().unwrap_or(0));
            // The repetition level says which list goes on, and the definition level how many begin inside it.
            let mut list = &mut rows;
            for (depth, _) in (1..).zip(&self.leaf.lists).filter(|(_, level)| defined >= **level) {
                if depth > repeated {
                    list.push(Value::List(Vec::new()));
                }
                let Some(Value::List(inner)) = list.last_mut() else {
                    return Err(ParquetError::General("a list goes on that has not begun".to_owned()));
                };
                list = inner;
            }
            list.push((defined == self.leaf.level).then(|| values.next()).flatten().unwrap_or(Value::MISSING));
        }
        Ok(rows)
    }
}

/// The seconds in each unit of a column of dates or clock times.
fn tick(column: &ColumnDescPtr) -> Option<f64> {
    match column.logical_type_ref() {
        Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) => Some(match time.unit {
            TimeUnit::MILLIS => 1e-3,
            TimeUnit::MICROS => 1e-6,
            TimeUnit::NANOS => 1e-9,
        }),
        _ => (column.converted_type() == ConvertedType::DATE).then_some(86400.0),
    }
}
