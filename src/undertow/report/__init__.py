"""The parts that a report is built from, and how they are drawn. It knows of no stage."""
