"""Speed against baselines, and calibration of the verdicts. Run each with `python -m`."""
