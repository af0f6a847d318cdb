"""The default method: a discriminant for each word, corrected by neighbours."""
