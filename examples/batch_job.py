"""Tag a folder of any size into an SQLite database. Run it again, and it tags what is new.

python batch_job.py my.kintag new keywords.sqlite
"""

import sqlite3
import sys
from contextlib import closing

import kintag

PHOTOS_PER_COMMIT = 500

SCHEMA = """
CREATE TABLE IF NOT EXISTS photo (path TEXT PRIMARY KEY, error TEXT);
CREATE TABLE IF NOT EXISTS keyword (path TEXT REFERENCES photo, word TEXT, score REAL);
"""


def main(model: str, folder: str, database: str) -> None:
    annotator = kintag.Annotator.load(model)
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript(SCHEMA)
        waiting = (
            str(photo)
            for photo in kintag.find_photos([folder])
            if not db.execute("SELECT 1 FROM photo WHERE path = ?", [str(photo)]).fetchone()
        )
        count = 0
        for count, each in enumerate(annotator.annotate(waiting), start=1):
            db.execute("INSERT INTO photo VALUES (?, ?)", [each.image, each.error])
            for word, score in zip(each.keywords, each.scores, strict=True):
                db.execute("INSERT INTO keyword VALUES (?, ?, ?)", [each.image, word, score])
            if count % PHOTOS_PER_COMMIT == 0:
                db.commit()
    print(f"{count} new photos")


if __name__ == "__main__":
    main(*sys.argv[1:])
