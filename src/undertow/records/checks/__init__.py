"""The checks that only recorded decisions have. `undertow.records.checklist` lists them."""
