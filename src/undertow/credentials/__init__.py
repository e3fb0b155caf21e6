"""Keeps keys and passwords out of everything that Undertow stores or shows.

A run folder is kept for years and its report is mailed, so neither may hold a credential.

- `settings` gives the form in which a URL or a request's settings are stored.
- `text` takes credentials out of what a server or a function sends back.
- `surroundings` finds the credentials that a user's function has at hand.
- `shapes` says which names and values look like credentials, for the other three.
"""
