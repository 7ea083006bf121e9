"""The recorded exchanges as calls of operations, in time order."""
