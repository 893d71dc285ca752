"""The comparisons' tables, in four suites."""
