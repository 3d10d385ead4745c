"""The only code that knows dtypes: column kinds, encoding, write-back, markers and schemas."""
