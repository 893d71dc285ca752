"""One reader for each format, on Arrow. Each gives a `Table` whose cells stay in Arrow's memory."""

from qgp.tables.readers.delimited import read_csv
from qgp.tables.readers.parquet import read_parquet
from qgp.tables.readers.workbook import read_xlsx

READERS = {"csv": read_csv, "parquet": read_parquet, "xlsx": read_xlsx}
