"""One module for each command, and what `audit` and `preview` share."""
