"""One file a stage: evidence in, typed findings and a verdict out."""
