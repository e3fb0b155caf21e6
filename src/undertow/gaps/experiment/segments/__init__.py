"""An audit's search for a gap in a segment of the applicants, such as those in one county.

Matched sets that differ are retested under fresh cues (retests.py). The decisions are scanned for
candidate segments (scan.py), and each candidate is tested on fresh applicants (confirmation.py).
`undertow.gaps.segments` holds what this shares with the search in recorded decisions.
"""
