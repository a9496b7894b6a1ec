"""Which tasks people label: the next ones, an audit, and none of those that it lets us accept."""
