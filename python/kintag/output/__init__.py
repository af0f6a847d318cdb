"""Keywords out: as records, into the photos' own metadata, or as a page to review."""
