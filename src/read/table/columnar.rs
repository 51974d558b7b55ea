//! Records from a format that stores each column by itself.

use super::value::{Field, Value};
use super::{Records, Roles};
use crate::read::warnings::Warnings;
use crate::{Error, Result};

/// The values of a column, some at a time.
pub(in crate::read) type Batches = Box<dyn Iterator<Item = Result<Vec<Value>>> + Send>;

pub(in crate::read) struct Columnar {
    open: Box<dyn FnMut(usize) -> Result<Batches> + Send>,
    /// By number; only those that are used are open.
    columns: Vec<Option<Column>>,
    row: u64,
}

struct Column {
    batches: Batches,
    batch: std::vec::IntoIter<Value>,
    value: Option<Value>,
}

impl Columnar {
    pub fn new(open: impl FnMut(usize) -> Result<Batches> + Send + 'static) -> Self {
        Self { open: Box::new(open), columns: Vec::new(), row: 0 }
    }
}

impl Records for Columnar {
    const UNIT: &'static str = "row";

    fn select(&mut self, roles: &Roles) -> Result<()> {
        let columns = roles.needed();
        self.columns.resize_with(columns.iter().max().map_or(0, |last| last + 1), || None);
        for at in columns {
            self.columns[at] = Some(Column { batches: (self.open)(at)?, batch: Vec::new().into_iter(), value: None });
        }
        Ok(())
    }

    fn advance(&mut self, _: &mut Warnings) -> Result<bool> {
        self.row += 1;
        let (mut some, mut all) = (false, true);
        for column in self.columns.iter_mut().flatten() {
            column.advance().map_err(|error| error.at(format_args!("row {}", self.row)))?;
            (some, all) = (some || column.value.is_some(), all && column.value.is_some());
        }
        if some && !all {
            return Err(Error::new(
                format!("some columns end after {} rows, and others go on", self.row - 1),
                "Save columns of one length, or choose others with --columns",
            ));
        }
        Ok(some)
    }

    fn field(&self, column: usize) -> Field<'_> {
        self.columns[column].as_ref().and_then(|column| column.value.as_ref()).map_or(Field::Text(b""), Value::field)
    }

    fn place(&self) -> u64 {
        self.row
    }
}

impl Column {
    fn advance(&mut self) -> Result<()> {
        while self.batch.len() == 0
            && let Some(batch) = self.batches.next()
        {
            self.batch = batch?.into_iter();
        }
        self.value = self.batch.next();
        Ok(())
    }
}
