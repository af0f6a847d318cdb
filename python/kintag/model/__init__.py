"""A trained model: using it on photos, correcting it, and saving it."""
