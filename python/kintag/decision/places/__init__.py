"""Places that are known by name: finding them in a gazetteer, and mapping where they lie."""
