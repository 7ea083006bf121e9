"""Which entity types there are, their keys, fields and links, and the forms that answers show them in."""
