"""Wire conventions: routes, GraphQL, JSON-RPC, and the spellings of filters, sorting and paging."""
