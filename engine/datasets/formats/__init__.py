"""One reader per file format. Each finds a file's fields and leaves their meaning open."""
