"""The keywords that a photo carries with it: inside the file, in sidecars and in a caption."""
