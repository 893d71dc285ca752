"""Loss, coverage and fit time, beside other libraries."""
