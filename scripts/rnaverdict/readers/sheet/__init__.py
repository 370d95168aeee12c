"""Sample sheet parsing, and drafting from local files or a public study."""
