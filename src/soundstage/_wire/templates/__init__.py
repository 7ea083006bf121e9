"""Path templates: from recorded request lines to the operations of an API, with a name for each."""
