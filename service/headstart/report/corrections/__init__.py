"""The examples behind a report's counts: listed, embedded in a page, or written as JSON Lines."""
