"""qlog files as aioquic writes them: each event is a record, and a typed facet sums up streams and losses."""
