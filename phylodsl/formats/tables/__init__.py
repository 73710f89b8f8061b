"""Tables: CSV, TSV and xlsx, wide or long; gene tables, collations and CLDF word lists."""
