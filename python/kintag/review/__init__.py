"""`kintag review`: a local page on which the user judges guesses, which improve meanwhile.

A *photo* is a file, known by its number in `Folder`. A *tile* is what the grid shows: one photo, or
a raw file with its JPEG, or exact copies. A *verdict* is the user's yes or no to a word for a
photo, and a *guess* is a word that the model would give. A *step* is one action on any number of
photos, which can be taken back.

    page/             The HTML, style and scripts, from `review.js`
    server, routes    HTTP, with JSON from `answers`
    session           Joins the parts, and takes steps
    loader            The background work of a start: read, train, encode
    namesakes         Whether a raw file and a photo of its name are one shot
    step_writer       Changes the files, and reads them back into the state
    state             All that is known, under one lock. Its three parts are:
      word_index        what the files say of each word,
      catalogue         each photo's date, place, folder and tile, and
      predictions       the model's chances.
    listing           Which tiles the grid shows; also filters, search and grouping
    write_plan        Which guesses would be written
    details           What is said of an enlarged photo
    last_review       A copy of the state, which is shown while the next start loads
"""
