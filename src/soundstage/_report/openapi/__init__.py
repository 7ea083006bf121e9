"""The OpenAPI 3.1 document. The model says where the named schemas stand, and the recording what values they hold."""
