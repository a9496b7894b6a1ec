"""The web service and the pages. Thin: parse, call a use case, present."""
