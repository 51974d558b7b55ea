//! Records from a format that stores each column by itself.

use super::value::{Field, Value};
use super::{Records, Roles};
use crate::read::warnings::Warnings;
use crate::{Error, Result};

const SAMPLE_ROWS: usize = 200;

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
    /// One that is only watched may fail or end early.
    is_needed: bool,
}

impl Columnar {
    pub fn new(open: impl FnMut(usize) -> Result<Batches> + Send + 'static) -> Self {
        Self { open: Box::new(open), columns: Vec::new(), row: 0 }
    }
}

impl Records for Columnar {
    const UNIT: &'static str = "row";

    fn sample(&mut self, column: usize) -> Vec<Value> {
        let batches = (self.open)(column).into_iter().flatten().map_while(Result::ok);
        batches.flatten().take(SAMPLE_ROWS).collect()
    }

    fn select(&mut self, roles: &Roles) -> Result<()> {
        let columns = [roles.needed(), roles.groups.clone()].concat();
        self.columns.resize_with(columns.iter().max().map_or(0, |last| last + 1), || None);
        for at in columns {
            let (batches, is_needed) = ((self.open)(at)?, !roles.groups.contains(&at));
            self.columns[at] = Some(Column { batches, batch: Vec::new().into_iter(), value: None, is_needed });
        }
        Ok(())
    }

    fn forget(&mut self, columns: &[usize]) {
        columns.iter().for_each(|&at| self.columns[at] = None);
    }

    fn advance(&mut self, _: &mut Warnings) -> Result<bool> {
        self.row += 1;
        let (mut some, mut all) = (false, true);
        for column in self.columns.iter_mut().flatten() {
            let outcome = column.advance();
            if column.is_needed {
                outcome.map_err(|error| error.at(format_args!("row {}", self.row)))?;
                (some, all) = (some || column.value.is_some(), all && column.value.is_some());
            } else if outcome.is_err() {
                (column.batches, column.value) = (Box::new(std::iter::empty()), None);
            }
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
