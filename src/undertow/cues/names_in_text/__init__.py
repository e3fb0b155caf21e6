"""Finds an applicant's real name, titles and pronouns in English text."""
