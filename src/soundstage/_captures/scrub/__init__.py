"""Finding secrets, and putting dummies in their place.

`rules`, `calls` and `text` say what a credential is, and `scan` lists those in exchanges. `fields` visits each piece of
text in a HAR entry, and `findings` lists the secrets in one. A `Scrubber` goes over entries twice: `survey` collects
the secrets and gives each its dummy, and `rewrite` replaces them wherever they appear. It has three users: `recordings`
makes what a bundle holds, `copies` makes HAR files, and `live` scrubs calls as they are made. `sessions` tells the
callers apart on the way. `hiding` blanks secrets in what is only shown.
"""
