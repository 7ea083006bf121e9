"""The functions and classes behind the public names. The CLI and the servers call these too."""
