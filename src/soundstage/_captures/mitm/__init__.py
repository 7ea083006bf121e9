"""mitmproxy flow files of every version, read as they are, with no migration."""
