"""Finding an application's `Dialect` in its recorded exchanges."""
