DROP TRIGGER dialog_removed;

-- The new name also stops a server of format 1 that is still running from writing.
ALTER TABLE dialogs RENAME COLUMN revision TO length;
ALTER TABLE dialogs ADD COLUMN log_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE dialogs ADD COLUMN scene_digest TEXT NOT NULL DEFAULT '';

-- SQLite leaves stale copies of a row behind as it balances its tree, even with secure_delete. It never
-- copies overflow pages, and the padding pushes all of a text onto those: with pages of 1,024 bytes a row
-- keeps 103 in the tree, and each overflow page takes 1,020 (sqlite.org/fileformat.html, "B-tree Pages").
ALTER TABLE entries RENAME TO unpadded_entries;
CREATE TABLE entries (
    dialog INTEGER NOT NULL,
    position INTEGER NOT NULL,
    padding BLOB AS (zeroblob(103 + 1020 - length(entry) % 1020)) STORED,
    entry BLOB NOT NULL,
    UNIQUE (dialog, position)
);
INSERT INTO entries SELECT * FROM unpadded_entries;
DROP TABLE unpadded_entries;

CREATE TABLE scenes (
    dialog INTEGER PRIMARY KEY,
    padding BLOB AS (zeroblob(103 + 1020 - length(scene) % 1020)) STORED,
    scene BLOB NOT NULL
);

-- Dialogs that have gone, and whose entries are still to be erased, a few at a time.
CREATE TABLE removed (dialog INTEGER PRIMARY KEY);

CREATE TRIGGER dialog_removed AFTER DELETE ON dialogs BEGIN
    UPDATE totals SET dialogs = dialogs - 1;
    DELETE FROM scenes WHERE dialog = old.number;
    INSERT INTO removed VALUES (old.number);
END;
